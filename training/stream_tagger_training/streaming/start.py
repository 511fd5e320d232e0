"""The network's first weights: word2vec, or those of a bundle."""

import msgspec
import onnx
import torch

from stream_tagger.bundle import Bundle, Tag, read_bundle
from stream_tagger.errors import StreamTaggerError
from stream_tagger.model import CONTEXT_GRAPH, WORDS_GRAPH
from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.corpora.corpus import Corpus
from stream_tagger_training.recipe import Recipe, Streaming
from stream_tagger_training.streaming.network import StreamingNetwork
from stream_tagger_training.vectors import Sentences, build_vocabulary, initial_vectors

_SHAPE = ("vectors", "word_width", "word_layers", "act_width", "context_width")
_PER_TAG = ("head.", "next_head.")


def with_shape_of_origin(settings: Streaming) -> Streaming:
    if not settings.start_from:
        return settings
    origin = msgspec.convert(read_bundle(settings.start_from).metadata.recipe, Recipe).model
    if not isinstance(origin, Streaming):
        raise StreamTaggerError(f"{settings.start_from} is not a streaming model to start from")
    return msgspec.structs.replace(settings, **{name: getattr(origin, name) for name in _SHAPE})


def provenance(settings: Streaming, corpus: Corpus) -> tuple[str, str]:
    """Give the credit and the licence of everything that went into the weights."""
    credit, licence = corpus.credit, corpus.licence
    if settings.service_dialogues:
        credit += "; invented, model-labelled service calls"
    if settings.teacher:
        credit += f"; a teacher fine-tuned from {settings.teacher.encoder}"
    if settings.start_from:
        origin = read_bundle(settings.start_from).metadata
        credit += f"; started from {origin.name} ({origin.corpus})"
        licence += f"; {origin.licence}"
    return credit, licence


def first_network(
    settings: Streaming, sentences: Sentences, tags: list[Tag], seed: int
) -> tuple[StreamingNetwork, Vocabulary]:
    torch.manual_seed(seed)
    vocabulary = build_vocabulary(sentences, settings.min_count)
    if settings.start_from:
        return _inherit(settings, read_bundle(settings.start_from), vocabulary, tags)
    network = StreamingNetwork(settings, len(vocabulary.words), len(tags))
    vectors = initial_vectors(settings.vectors, vocabulary, sentences, seed)
    network.word_vectors.weight.data.copy_(torch.from_numpy(vectors))
    return network, vocabulary


def _inherit(
    settings: Streaming, origin: Bundle, own: Vocabulary, tags: list[Tag]
) -> tuple[StreamingNetwork, Vocabulary]:
    """Keep the origin's words and add the new ones; keep the output rows of acts in common."""
    inherited = origin.words
    new_words = sorted(set(own.words[own.first_known :]) - set(inherited))
    vocabulary = Vocabulary(inherited + new_words)
    network = StreamingNetwork(settings, len(vocabulary.words), len(tags))
    old_rows = {tag.act: row for row, tag in enumerate(origin.metadata.tags)}
    weights = network.state_dict()
    for graph in (WORDS_GRAPH, CONTEXT_GRAPH):
        for stored in onnx.load_from_string(origin.files[graph]).graph.initializer:
            if stored.name not in weights or stored.name in ("temperatures", "offsets"):
                continue
            old, new = torch.tensor(onnx.numpy_helper.to_array(stored)), weights[stored.name]
            if stored.name == "word_vectors.weight":
                stand_ins = old[[vocabulary.stand_in(word) for word in new_words]]
                new.copy_(torch.cat([old, stand_ins + 0.1 * torch.randn_like(stand_ins)]))
            elif stored.name.startswith(_PER_TAG):
                for row, tag in enumerate(tags):
                    if tag.act in old_rows:
                        new[row] = old[old_rows[tag.act]]
            else:
                new.copy_(old)
    return network, vocabulary
