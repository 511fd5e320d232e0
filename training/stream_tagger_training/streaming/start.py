"""The network's first weights: word2vec, or those of a bundle."""

import msgspec
import onnx
import torch

from stream_tagger.bundle import Bundle, Tag, read_bundle
from stream_tagger.errors import StreamTaggerError
from stream_tagger.model import CONTEXT_GRAPH, WORDS_GRAPH
from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training import service_calls
from stream_tagger_training.corpora.corpus import Corpus
from stream_tagger_training.encoder_vectors import encoder_vectors, encoder_words
from stream_tagger_training.recipe import Recipe, Streaming
from stream_tagger_training.sources import SOURCES
from stream_tagger_training.streaming.network import StreamingNetwork
from stream_tagger_training.streaming.word_vectors import BorrowedVectors
from stream_tagger_training.vectors import Sentences, build_vocabulary, initial_vectors

_SHAPE = ("vectors", "word_width", "word_layers", "act_width", "context_width")
_KEPT_IN_A_CORRECTION = ("boundary_threshold", "integer_weights")
_PER_TAG = ("head.", "next_head.")


def with_shape_of_origin(settings: Streaming) -> Streaming:
    if not settings.start_from:
        return settings
    origin = msgspec.convert(read_bundle(settings.start_from).metadata.recipe, Recipe).model
    if not isinstance(origin, Streaming):
        raise StreamTaggerError(f"{settings.start_from} is not a streaming model to start from")
    kept = (*_SHAPE, *_KEPT_IN_A_CORRECTION) if settings.rehearsed_calls else _SHAPE
    return msgspec.structs.replace(settings, **{name: getattr(origin, name) for name in kept})


def provenance(settings: Streaming, corpus: Corpus) -> tuple[str, str]:
    """Give the credit and the licence of everything that went into the weights."""
    credit, licence = corpus.credit, corpus.licence
    if settings.service_dialogues and credit != service_calls.CREDIT:
        credit += f"; {service_calls.CREDIT}"
    for name in settings.sources:
        credit += f"; {SOURCES[name].credit}"
        licence += f"; {SOURCES[name].licence}"
    if settings.word_encoder:
        credit += f"; word vectors from {settings.word_encoder}"
    if settings.teacher:
        credit += f"; a teacher fine-tuned from {settings.teacher.encoder}"
    if settings.start_from:
        origin = read_bundle(settings.start_from).metadata
        credit += f"; started from {origin.name} ({origin.corpus})"
        licence += f"; {origin.licence}"
    return credit, "; ".join(dict.fromkeys(licence.split("; ")))


def first_network(
    settings: Streaming, sentences: Sentences, tags: list[Tag], seed: int
) -> tuple[StreamingNetwork, Vocabulary]:
    torch.manual_seed(seed)
    decides = settings.service_dialogues > 0
    vocabulary = build_vocabulary(sentences, settings.min_count)
    if settings.start_from:
        own_words = vocabulary.words[vocabulary.first_known :]
        return inherit(settings, read_bundle(settings.start_from), own_words, tags, decides)
    network = StreamingNetwork(settings, len(vocabulary.words), len(tags), decides)
    vectors = torch.from_numpy(initial_vectors(settings.vectors, vocabulary, sentences, seed))
    if encoder := settings.word_encoder:
        vocabulary = Vocabulary(list(dict.fromkeys(vocabulary.words + encoder_words(encoder))))
        borrowed = torch.from_numpy(encoder_vectors(encoder, vocabulary.words))
        network.word_vectors = BorrowedVectors(0.7 * vectors, borrowed)
    else:
        network.word_vectors.load_state_dict({"weight": vectors})
    return network, vocabulary


def inherit(
    settings: Streaming, origin: Bundle, words: list[str], tags: list[Tag], decides: bool | None
) -> tuple[StreamingNetwork, Vocabulary]:
    """Keep the origin's words and add the new ones; keep the output rows of acts in common.

    With `decides` as None, the network has heads for the decisions if the origin has them.
    """
    stored = {
        tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
        for graph in (WORDS_GRAPH, CONTEXT_GRAPH)
        for tensor in onnx.load_from_string(origin.files[graph]).graph.initializer
    }
    known = Vocabulary(origin.words)
    new_words = sorted({w for w in words if known.index(w) < known.first_known} - {*known.words})
    vocabulary = Vocabulary(known.words + new_words)
    if decides is None:
        decides = "decision_head.weight" in stored
    network = StreamingNetwork(settings, len(vocabulary.words), len(tags), decides)
    old_rows = {tag.act: row for row, tag in enumerate(origin.metadata.tags)}
    rows = [row for row, tag in enumerate(tags) if tag.act in old_rows]
    same_rows = [old_rows[tags[row].act] for row in rows]
    for name, new in network.state_dict().items():
        if (old := stored.get(name)) is None:
            continue
        if name == "word_vectors.weight":
            stand_ins = old[[vocabulary.stand_in(word) for word in new_words]]
            new.copy_(torch.cat([old, stand_ins + 0.1 * torch.randn_like(stand_ins)]))
        elif name.startswith(_PER_TAG):
            new[rows] = old[same_rows]
        elif name == "offsets":
            new[:, rows] = old[:, same_rows]
        else:
            new.copy_(old)
    return network, vocabulary
