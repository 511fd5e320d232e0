"""Text to token ids."""

from bisect import bisect_left
from collections.abc import Sequence

from stream_tagger.text import MARKS, NO_WORDS, UNKNOWN, chunks, normalise, stands_alone

PADDING = "<padding>"
RESERVED = (PADDING, NO_WORDS, UNKNOWN)
ENDING = "<ending>"
"""Prefix of the entries that stand for any unknown word with a given ending."""

_CACHED_CHUNKS = 100_000
_LONGEST_CACHED_CHUNK = 40


def endings(word: str) -> list[str]:
    """Give the entries that may stand in for an unknown word, the most specific first."""
    return [ENDING + word[-size:] for size in (3, 2, 1) if len(word) > size + 1]


class Vocabulary:
    """A token's id is `word index * len(MARKS) + mark index`; 0 is padding.

    `words` is `RESERVED`, then any `ENDING` entries, then the known words.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.first_known = len(RESERVED) + sum(word.startswith(ENDING) for word in words)
        # Some recognisers write "dont"; a real word such as "were" keeps its own entry.
        self._index = {word.replace("'", ""): i for i, word in enumerate(words)}
        self._index.update((word, i) for i, word in enumerate(words))
        self._token_id = _TokenIds(self).__getitem__
        self._first_known_token = self.first_known * len(MARKS)
        self._no_words = self._index[NO_WORDS] * len(MARKS)

    def encode(self, text: str) -> list[int]:
        return self.cut(text)[0]

    def cut(self, text: str) -> tuple[list[int], int, bool]:
        """Give the token ids, how many are of known words, and whether spaces alone parted them."""
        # Most texts have a token between each two spaces, and that is far quicker than `chunks`.
        ids = list(map(self._token_id, text.split(" ")))
        if (lowest := min(ids)) >= self._first_known_token:
            return ids, len(ids), True
        if lowest < 0:
            ids = list(map(abs, map(self._token_id, chunks(text)))) or [self._no_words]
        return ids, len(ids) - bisect_left(sorted(ids), self._first_known_token), lowest >= 0

    def index(self, word: str) -> int:
        return self._index.get(word) or self.stand_in(word)

    def stand_in(self, word: str) -> int:
        """Give the index that `word` would have if it were unknown."""
        known = (self._index[entry] for entry in endings(word) if entry in self._index)
        return next(known, self._index[UNKNOWN])


class _TokenIds(dict[str, int]):
    """Normalises each distinct spelling once. A dict beats `lru_cache` on this hot path.

    The id is negated unless the spelling `stands_alone`.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def __missing__(self, chunk: str) -> int:
        word, mark = chunk.rstrip(" "), ""
        # Most words come just as the vocabulary has them, and normalising is slow.
        if not (word.isalpha() and self._vocabulary.words[self._vocabulary.index(word)] == word):
            word, mark = normalise(chunk)
        token_id = self._vocabulary.index(word) * len(MARKS) + MARKS.index(mark)
        if not stands_alone(chunk):
            token_id = -token_id
        if len(self) >= _CACHED_CHUNKS:
            self.clear()
        if len(chunk) <= _LONGEST_CACHED_CHUNK:
            self[chunk] = token_id
        return token_id
