"""Multinomial naive Bayes over n-grams (Grau et al. 2004)."""

import numpy as np
from scipy.sparse import csr_array

from stream_tagger_training.corpora.corpus import Corpus, texts_of
from stream_tagger_training.papers.ngrams import Ints, Ngrams
from stream_tagger_training.papers.utterance_model import Logits, finish
from stream_tagger_training.recipe import NaiveBayes
from stream_tagger_training.run import Fitted


def counts_by_act(counts: csr_array, acts: Ints, tags: int) -> csr_array:
    """Give a row for each n-gram and a column for each act."""
    membership = csr_array((np.ones(len(acts)), (np.arange(len(acts)), acts)), (len(acts), tags))
    return csr_array(counts.T @ membership)


class Estimates:
    """log P(n-gram | act) is `unseen[act] + gain[n-gram, act]`, which keeps `gain` sparse."""

    def __init__(self, settings: NaiveBayes, by_act: csr_array, acts: Ints) -> None:
        grams, tags = by_act.shape
        examples = np.bincount(acts, minlength=tags)
        tokens = by_act.sum(0)
        self.gain = by_act.copy()
        if settings.smoothing == "laplace":
            self.unseen = -np.log(tokens + grams)
            self.gain.data = np.log1p(by_act.data)
        else:
            # Witten-Bell: unseen n-grams share as much mass as there were first sightings.
            types = np.maximum(np.bincount(by_act.indices, minlength=tags), 1)
            share = types / np.maximum(grams - types, 1)
            self.unseen = np.log(share / (tokens + types))
            self.gain.data = np.log(by_act.data / share[by_act.indices])
        prior = examples if settings.prior == "learned" else examples > 0
        self.prior = np.log(prior / prior.sum() + 1e-30)

    def logits(self, counts: csr_array) -> Logits:
        seen = (counts @ self.gain).toarray()
        return np.asarray(seen + np.outer(counts.sum(1), self.unseen) + self.prior)


def train(settings: NaiveBayes, corpus: Corpus) -> Fitted:
    calls = corpus.splits["train"]
    ngrams, acts = Ngrams(settings.features, texts_of(calls)), corpus.act_numbers(calls)
    by_act = counts_by_act(ngrams.training_counts, acts, len(corpus.tags))
    estimates = Estimates(settings, by_act, acts)
    # Most n-grams have the same counts as many others, and can share one row of weights.
    signatures = by_act @ np.random.default_rng(0).integers(2**30, size=len(corpus.tags))
    _, distinct, outputs = np.unique(signatures, return_index=True, return_inverse=True)
    weights = ngrams.weights(outputs) | {
        "coefficients": (estimates.gain[distinct].toarray() + estimates.unseen).astype(np.float32),
        "intercepts": estimates.prior.astype(np.float32),
    }
    return finish(
        corpus, ngrams.vocabulary.words, weights, lambda t: estimates.logits(ngrams.count(t))
    )
