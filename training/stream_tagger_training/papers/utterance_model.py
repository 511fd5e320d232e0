"""What the papers' models share: each sees one whole utterance, and no context."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt
from scipy.special import softmax

from stream_tagger_training.calibration import fit_temperature
from stream_tagger_training.corpora.corpus import Corpus, texts_of
from stream_tagger_training.run import Fitted, Weights

Logits = npt.NDArray[np.floating]


def act_bigrams(corpus: Corpus) -> npt.NDArray[np.float32]:
    """Give the probability of each act after each act, in the training split."""
    counts = np.full((len(corpus.tags),) * 2, 0.01, np.float32)
    for call in corpus.splits["train"]:
        acts = corpus.act_numbers([call])
        np.add.at(counts, (acts[:-1], acts[1:]), 1)
    counts /= counts.sum(1, keepdims=True)
    return counts


def finish(
    corpus: Corpus, words: list[str], weights: Weights, logits: Callable[[list[str]], Logits]
) -> Fitted:
    """Calibrate on the dev split, and predict the coming act from act bigrams."""
    dev = corpus.splits["dev"]
    temperature = fit_temperature(logits(texts_of(dev)), corpus.act_numbers(dev))
    bigrams = act_bigrams(corpus)

    def predict(texts: list[str], kinds: list[int], split: bool) -> Logits:
        probabilities = softmax(logits(texts) / temperature, axis=1)
        return np.stack([probabilities, probabilities @ bigrams], 1)

    extra: Weights = {"temperature": np.array(temperature, np.float32), "act_bigrams": bigrams}
    return Fitted(words, weights | extra, predict)
