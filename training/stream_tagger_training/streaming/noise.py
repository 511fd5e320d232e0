"""What recognisers do to words and punctuation."""

import re

import numpy as np
import numpy.typing as npt
from sklearn.feature_extraction.text import TfidfVectorizer

from stream_tagger.text import MARKS
from stream_tagger.vocabulary import Vocabulary

Ints = npt.NDArray[np.int64]
Flags = npt.NDArray[np.bool_]

NO_MARK, COMMA, FULL_STOP, QUESTION_MARK, EXCLAMATION_MARK, CUT = range(len(MARKS))
_CONFUSABLE_WORDS = 3000
_LOOKALIKES = 6
_NEGATION = re.compile(r"not?|never|cannot|\w+n't")


class Noise:
    """Works on word indices and mark indices.

    It spares `fragile` words and negations. Otherwise the network would learn that any word may be
    a misheard yes or no.
    """

    def __init__(self, vocabulary: Vocabulary, words: Ints) -> None:
        counts = np.bincount(words, minlength=len(vocabulary.words))
        self._sample = words
        self._stand_ins = np.array([vocabulary.stand_in(word) for word in vocabulary.words])
        self._rarity = 0.5 / (1 + counts)
        self._filler = np.isin(vocabulary.words, ["uh", "um"])
        self._negation = np.array([bool(_NEGATION.fullmatch(word)) for word in vocabulary.words])
        self._lookalikes = _lookalikes(vocabulary, counts)

    def forget(self, words: Ints, fragile: Flags, rate: float, rng: np.random.Generator) -> Ints:
        """Treat some words as unknown, rare ones most often."""
        forgotten = rng.random(len(words)) < rate + self._rarity[words]
        return np.where(
            forgotten & ~fragile & ~self._negation[words], self._stand_ins[words], words
        )

    def mishear(
        self, words: Ints, marks: Ints, fragile: Flags, error_rate: float, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Give the words heard and, for each, the place of the spoken word it came from."""
        chance = rng.random(len(words)) / max(error_rate, 1e-9)
        # A recogniser knows only whole words, so it drops or replaces one that is broken off.
        chance = np.where(marks == CUT, rng.uniform(-0.5, 1, len(words)), chance)
        chance[fragile | self._negation[words]] = 1
        copies = np.ones(len(words), np.int64)
        copies[chance < 0.3] = 2
        copies[chance < 0.22] = 0
        dropped_fillers = (0, 0, 0.3, 1)[rng.integers(4)]
        copies[self._filler[words] & (rng.random(len(words)) < dropped_fillers)] = 0
        copies[0] = 1
        source = np.repeat(np.arange(len(words)), copies)
        heard, chance = words[source], chance[source]
        inserted = np.diff(source, prepend=-1) == 0
        similar = self._lookalikes[heard, rng.integers(_LOOKALIKES, size=len(heard))]
        heard = np.where((chance > 0.3) & (chance < 1), similar, heard)
        unrelated = inserted | ((chance > 0.7) & (chance < 1))
        return np.where(
            unrelated, self._sample[rng.integers(len(self._sample), size=len(heard))], heard
        ), source


def repunctuate(marks: Ints, ends_act: Flags, ends_event: Flags, rng: np.random.Generator) -> Ints:
    """Punctuate as a recogniser does: few commas, many full stops, and not every question mark."""

    def some(share: float) -> Flags:
        return rng.random(len(marks)) < share

    def one_of(*shares: float) -> float:
        return shares[rng.integers(len(shares))]

    plain = marks != QUESTION_MARK
    marks = np.where(~ends_act & plain & some(rng.uniform(0.2, 1)), NO_MARK, marks)
    marks = np.where(
        ends_act & plain & some(0.25), rng.integers(FULL_STOP + 1, size=len(marks)), marks
    )
    marks = np.where(ends_event & plain & some(one_of(0.3, 0.9, 1)), FULL_STOP, marks)
    marks = np.where(~plain & some(one_of(0, 0.05, 0.1, 0.3, 1)), FULL_STOP, marks)
    # Some mark only the end of a final.
    marks = np.where(~ends_event & some(one_of(0, 0, 0, 0, 1)), NO_MARK, marks)
    # An exclamation mark says how something was said, and nothing of what.
    marks = np.where((marks == FULL_STOP) & some(0.1), EXCLAMATION_MARK, marks)
    return np.where(~ends_act & some(0.01), FULL_STOP, marks)


def _lookalikes(vocabulary: Vocabulary, counts: Ints) -> Ints:
    """Spelling stands in for sound: pair each common word with common words spelt like it."""
    table = np.repeat(np.arange(len(counts))[:, None], _LOOKALIKES, axis=1)
    common = vocabulary.first_known + np.argsort(-counts[vocabulary.first_known :], kind="stable")
    common = common[:_CONFUSABLE_WORDS]
    if len(common) > _LOOKALIKES:
        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3))
        spelt = grams.fit_transform([vocabulary.words[word] for word in common])
        likeness = (spelt @ spelt.T).toarray() * np.log1p(counts[common]) ** 0.5
        np.fill_diagonal(likeness, 0)
        table[common] = common[np.argsort(-likeness, axis=1)[:, :_LOOKALIKES]]
    return table
