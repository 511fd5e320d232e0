"""A whole streaming run: data, first weights, fitting, and the weights to export."""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch

from stream_tagger import turns
from stream_tagger_training.corpora.corpus import Corpus, texts_of
from stream_tagger_training.progress import report
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.run import Fitted
from stream_tagger_training.service_calls import service_calls
from stream_tagger_training.streaming.fit import fit
from stream_tagger_training.streaming.network import Batch
from stream_tagger_training.streaming.start import first_network
from stream_tagger_training.vectors import words_of

_EPOCHS_OF_SERVICE_CALLS = 6
"""Enough distinct calls are generated that few are shown more than a handful of times."""


def train(settings: Streaming, corpus: Corpus, seed: int, run: Path) -> Fitted:
    acts = {tag.act for tag in corpus.tags}
    service = service_calls(settings.service_dialogues * _EPOCHS_OF_SERVICE_CALLS, acts, seed)
    report("preparing the vocabulary and word vectors")
    texts = texts_of(corpus.splits["train"] + service[: settings.service_dialogues])
    network, vocabulary = first_network(settings, words_of(texts), corpus.tags, seed)
    fit(network, settings, vocabulary, corpus, service, seed, run)
    network.eval().requires_grad_(False)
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
        batch = Batch(tokens, tokens, torch.tensor(turn), torch.full(tokens.shape, split))
        words = network.read_words(batch)
        logits = network.label_acts(batch, words, network.found_acts(batch, words))
        return torch.stack(logits, 1).softmax(-1).numpy()

    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}
    weights["word_vectors.weight"] = vectors.numpy()
    weights["boundary_cut"] = np.array(network.boundary_cut, np.float32)
    return Fitted(vocabulary.words, weights, predict)
