"""A whole streaming run: data, first weights, fitting, and the weights to export."""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch

from stream_tagger import turns
from stream_tagger.decisions import ANSWERS
from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.corpora.corpus import Corpus
from stream_tagger_training.hardware import best_device
from stream_tagger_training.progress import report
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.run import Fitted
from stream_tagger_training.streaming.dev import DevSet
from stream_tagger_training.streaming.fit import fit
from stream_tagger_training.streaming.lessons import Lessons, Material
from stream_tagger_training.streaming.loss import Loss
from stream_tagger_training.streaming.network import Batch, StreamingNetwork
from stream_tagger_training.streaming.start import first_network
from stream_tagger_training.streaming.windows import WindowMaker
from stream_tagger_training.streaming.word_vectors import BorrowedVectors
from stream_tagger_training.vectors import words_of


def train(settings: Streaming, corpus: Corpus, corpora: Path, seed: int, run: Path) -> Fitted:
    """Fit a network to the corpus and calibrate it. `corpora` holds the recipe's `sources`."""
    material = Material(settings, corpus, corpora, seed)
    report("preparing the vocabulary and word vectors")
    network, vocabulary = first_network(settings, words_of(material.texts()), corpus.tags, seed)
    network.temperatures.fill_(1)
    network.offsets.zero_()
    lessons = Lessons(material, vocabulary, run)
    maker = WindowMaker(settings, vocabulary, lessons.calls(np.random.default_rng(seed)))
    dev = DevSet(lessons.dev, lessons.service_dev, maker, best_device())
    fit(
        network,
        settings,
        windows=lambda rng: [w for call in lessons.calls(rng) for w in maker.windows(call, rng)],
        loss=Loss(settings, corpus.tags, vocabulary.first_known, best_device()),
        summary=lambda averaged: f"dev accuracy {dev.summary(averaged)}",
        seed=seed,
        run=run,
    )
    dev.calibrate(network)
    network.temperatures *= settings.temperature_scale
    biases = [settings.question_bias * (tag.group == "question") for tag in corpus.tags]
    network.offsets[1] = torch.tensor(biases)
    return finished(network, vocabulary)


def finished(network: StreamingNetwork, vocabulary: Vocabulary) -> Fitted:
    """Freeze a trained network into what `export` needs."""
    network.cpu().eval()
    if isinstance(network.word_vectors, BorrowedVectors):
        network.word_vectors = network.word_vectors.table()
    network.requires_grad_(False)
    # Word vectors are most of a bundle's size, and lose nothing that matters at half precision.
    vectors = network.word_vectors.weight.half()
    network.word_vectors.weight.copy_(vectors)

    def predict(texts: list[str], kinds: list[int], split: bool) -> npt.NDArray[np.float32]:
        events = [vocabulary.encode(text) for text in texts]
        tokens = torch.tensor([token for event in events for token in event])
        turn = [
            k if i == 0 else turns.CONTINUES
            for e, k in zip(events, kinds, strict=True)
            for i in range(len(e))
        ]
        unused = torch.empty(0)
        batch = Batch(
            tokens, unused, torch.tensor(turn), torch.full(tokens.shape, split), unused, unused
        )
        words = network.read_words(batch)
        acts = network.label_acts(batch, words, network.found_acts(batch, words))
        outputs = [acts.logits.softmax(-1), acts.next_logits.softmax(-1)]
        if acts.decision_logits is not None:
            answers, flags = acts.decision_logits.tensor_split([len(ANSWERS)], -1)
            outputs += answers.softmax(-1), flags.sigmoid()
        return torch.cat(outputs, -1).numpy()

    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}
    weights["word_vectors.weight"] = vectors.numpy()
    weights["boundary_cut"] = np.array(network.boundary_cut, np.float32)
    return Fitted(vocabulary.words, weights, predict)
