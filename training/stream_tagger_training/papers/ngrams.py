"""Counting the n-grams of utterances in sparse matrices."""

from itertools import chain

import numpy as np
import numpy.typing as npt
import simplemma
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from stream_tagger.errors import StreamTaggerError
from stream_tagger.text import MARKS, NO_WORDS, tokenise
from stream_tagger.vocabulary import RESERVED, Vocabulary
from stream_tagger_training.recipe import Features
from stream_tagger_training.run import Weights

Ints = npt.NDArray[np.int64]


class Ngrams:
    """Words and marks map to terms, where 0 is dropped; n-grams of terms map to columns."""

    def __init__(self, features: Features, texts: list[str]) -> None:
        seen = sorted({token.word for text in texts for token in tokenise(text)} - set(RESERVED))
        categories = {
            token.word: f"<{name}>"
            for name, words in features.categories.items()
            for token in tokenise(" ".join(words))
        }
        self.vocabulary = Vocabulary([*RESERVED, *sorted({*seen, *categories} - set(RESERVED))])
        stoplist = ENGLISH_STOP_WORDS if features.stoplist == "english" else features.stoplist
        dropped = {RESERVED[0], NO_WORDS, *stoplist}
        terms = {"": 0}

        def term(word: str) -> int:
            name = "" if word in dropped else categories.get(word) or _lemma(word, features)
            return terms.setdefault(name, len(terms))

        self._word_terms = np.array([term(word) for word in self.vocabulary.words])
        kept_marks = MARKS if features.punctuation else ("",) * len(MARKS)
        self._mark_terms = np.array([terms.setdefault(mark, len(terms)) for mark in kept_marks])
        self._base = len(terms)
        self._order = features.order
        # An n-gram's key is the rank of its first n-1 terms, times the base, plus its last term.
        self._keys: list[Ints] = []
        self.training_counts = self.count(texts)

    def columns_up_to(self, order: int) -> int:
        """Shorter n-grams come first, so a lower order is a slice of the same matrix."""
        return sum(map(len, self._keys[:order]))

    def count(self, texts: list[str]) -> csr_array:
        """Count the n-grams that the training texts have."""
        encoded = list(map(self.vocabulary.encode, texts))
        words, marks = np.divmod(np.fromiter(chain.from_iterable(encoded), np.int64), len(MARKS))
        terms = np.stack([self._word_terms[words], self._mark_terms[marks]], 1).ravel()
        owners = np.repeat(np.arange(len(texts)), [2 * len(tokens) for tokens in encoded])[
            terms > 0
        ]
        terms = terms[terms > 0]

        rows, columns = [], []
        starts, ranks = np.arange(len(terms)), np.zeros(len(terms), np.int64)
        for extra in range(self._order):
            inside = np.append(owners, [-1] * extra)[starts + extra] == owners[starts]
            starts = starts[inside]
            keys = ranks[inside] * self._base + terms[starts + extra]
            if extra == len(self._keys):
                self._keys.append(np.unique(keys, return_counts=True)[0])
            ranks = np.searchsorted(self._keys[extra], keys)
            known = np.append(self._keys[extra], -1)[ranks] == keys
            starts, ranks = starts[known], ranks[known]
            rows.append(owners[starts])
            columns.append(ranks + self.columns_up_to(extra))
        cells = np.concatenate(rows).astype(np.int32), np.concatenate(columns).astype(np.int32)
        shape = len(texts), self.columns_up_to(self._order)
        return csr_array((np.ones(len(cells[0])), cells), shape)

    def weights(self, outputs: Ints) -> Weights:
        """For export. Column `c` adds to `outputs[c]`, or to none if that is -1."""
        grams = np.zeros((1, 0), np.int64)
        pools = []
        for extra, keys in enumerate(self._keys):
            grams = np.column_stack([grams[keys // self._base], keys % self._base])
            kept = outputs[self.columns_up_to(extra) : self.columns_up_to(extra + 1)] >= 0
            pools.append(grams[kept].ravel())
        return {
            "word_terms": self._word_terms,
            "mark_terms": self._mark_terms,
            "pool": np.concatenate(pools),
            "pool_starts": np.cumsum([0, *map(len, pools[:-1])]),
            "pool_outputs": outputs[outputs >= 0],
        }


def _lemma(word: str, features: Features) -> str:
    if not features.lemmatise or not word.isalpha():
        return word
    try:
        return simplemma.lemmatize(word, lang=features.lemmatise)
    except ValueError as error:
        raise StreamTaggerError(f"cannot lemmatise: {error}") from None
