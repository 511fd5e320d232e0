from math import log

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from harness.traffic import turns
from stream_tagger.text import tokenise
from stream_tagger.vocabulary import RESERVED
from stream_tagger_training.papers.naive_bayes import Estimates, counts_by_act
from stream_tagger_training.papers.ngrams import Ngrams
from stream_tagger_training.recipe import Features, NaiveBayes
from tests.conftest import run


def logits(settings, texts, acts, unseen):
    ngrams, acts = Ngrams(settings.features, texts), np.array(acts)
    by_act = counts_by_act(ngrams.training_counts, acts, acts.max() + 1)
    return Estimates(settings, by_act, acts).logits(ngrams.count(unseen))


@pytest.mark.parametrize("order", [1, 3, 5])
@pytest.mark.parametrize("prior", ["learned", "uniform"])
def test_laplace_smoothing_agrees_with_scikit_learn(order, prior):
    # Noise marks are no words to us, and would be to scikit-learn.
    spoken = [turn for turn in turns(300) if not {t.word for t in tokenise(turn[1])} & {*RESERVED}]
    speakers, texts = zip(*spoken, strict=True)
    acts = [int(speaker == "agent") for speaker in speakers]
    counter = CountVectorizer(
        tokenizer=lambda text: [t.word for t in tokenise(text)],
        token_pattern=None,
        lowercase=False,
        ngram_range=(1, order),
    )
    reference = MultinomialNB(fit_prior=prior == "learned").fit(counter.fit_transform(texts), acts)
    settings = NaiveBayes(Features(order, punctuation=False), "laplace", prior)
    unseen = [f"{a} {b}" for a, b in zip(texts[:50], texts[50:100], strict=True)]
    expected = reference.predict_joint_log_proba(counter.transform(unseen))
    assert np.allclose(logits(settings, list(texts), acts, unseen), expected)


def test_witten_bell_smoothing_by_hand():
    settings = NaiveBayes(Features(1), "witten-bell", "uniform")
    # The first act has 3 tokens of 2 types, and 2 of the 4 words are unseen in it.
    [[first, _]] = logits(settings, ["a a b", "c d"], [0, 1], ["a c"])
    assert first == pytest.approx(log(0.5) + log(2 / 5) + log(2 / 5 / 2))


def test_spanish_keeps_its_accents_and_gets_lemmas_and_categories():
    features = Features(1, lemmatise="es", categories={"city": ["Cádiz", "León"]})
    ngrams = Ngrams(features, ["¿ Sí , salen trenes a Cádiz ?", "si sale tren"])

    def columns(text):
        return set(ngrams.count([text]).indices)

    assert columns("sí") != columns("si") and columns("¿sí") > columns("sí")
    assert columns("trenes Cádiz") == columns("tren León")


def test_a_table_is_written_beside_the_papers_and_kept_for_a_rerun(shared, tmp_path):
    table = run("reproduce", "grau-4", "--out", tmp_path, "--corpora", shared / "data").out
    assert "(89.5)" in table and (tmp_path / "grau-figure-4.png").stat().st_size > 0
    assert (
        run("reproduce", "grau-4", "--out", tmp_path, "--corpora", tmp_path / "none").out == table
    )
