"""Joining the pieces in which some recognisers fix an utterance, a few words at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

import msgspec

from stream_tagger.events import Utterance
from stream_tagger.formats.recognised import (
    PAUSE_SECONDS,
    Heard,
    HeardWord,
    Held,
    Result,
    parted,
    utterances_of,
)

# A caller who never pauses still gets labels, and the state stays small.
LONGEST_HELD_CHARACTERS = 4000
_REMEMBERED_PIECES = 16
_HOLDERS = ("deepgram/", "speechmatics/", "soniox/", "openai/")


class Token(NamedTuple):
    """A word, or with `attached` the rest of the word before it or a punctuation mark."""

    word: HeardWord
    attached: bool


def words_of(tokens: Iterable[Token]) -> list[HeardWord]:
    """Join each attached token to its word."""
    groups: list[list[HeardWord]] = []
    for word, attached in tokens:
        if not (attached and groups) or _starts_afresh(groups[-1][-1], word):
            groups.append([])
        groups[-1].append(word)
    return [_as_one(group) for group in groups]


def _starts_afresh(before: HeardWord, attached: HeardWord) -> bool:
    """A new speaker's first token may lack its leading space."""
    return attached.text[:1].isalnum() and parted(before, attached)


def _as_one(parts: Sequence[HeardWord]) -> HeardWord:
    first = parts[0]
    if len(parts) == 1:
        return first
    end = next((part.end for part in reversed(parts) if part.end is not None), None)
    return HeardWord("".join(part.text for part in parts), first.start, end, first.speaker)


class Pieces(msgspec.Struct, array_like=True):
    """One audio stream's unfinished utterance. It is stored in states: add fields at the end."""

    leg: str | None
    channel: int | str | None = None
    request_id: str = ""
    text: str = ""
    start: float | None = None
    end: float | None = None
    words: list[HeardWord] = []
    seen: list[int] = []
    """Digests of the latest pieces."""
    mono: bool = False

    def is_repeat(self, piece: str) -> bool:
        """Whether this piece, given with its times, came lately. If not, it is remembered."""
        digest = crc32(piece.encode())
        if digest in self.seen:
            return True
        self.seen = [*self.seen, digest][-_REMEMBERED_PIECES:]
        return False

    def add(self, tokens: Iterable[Token]) -> Iterator[Result]:
        """Take fixed tokens, and give the utterances that a pause or a new voice closes."""
        for word, attached in tokens:
            if attached and self.words and not _starts_afresh(self.words[-1], word):
                self.words[-1] = _as_one((self.words[-1], word))
                self.text += word.text
            elif not attached or any(map(str.isalnum, word.text)):
                too_long = len(self.text) > LONGEST_HELD_CHARACTERS
                if self.words and (too_long or parted(self.words[-1], word)):
                    yield from self.close()
                self.start = self.start if self.words else word.start
                self.words.append(word)
                self.text += f" {word.text}"
            if len(self.text) > 2 * LONGEST_HELD_CHARACTERS:  # a script without spaces
                yield from self.close()

    def silent_until(self, time: float | None) -> bool:
        """Whether audio that is settled up to `time` shows a pause after the held words."""
        end = self.words[-1].end if self.words else None
        return time is not None and end is not None and time - end > PAUSE_SECONDS

    def interim(self, guesses: Sequence[Token]) -> Iterator[Result]:
        """Give the utterance so far, with the tokens that may still change."""
        if words := words_of([*(Token(word, False) for word in self.words), *guesses]):
            result = self.result(final=False)
            result.text, result.words = " ".join(word.text for word in words), words
            if not self.words:
                result.start = words[0].start
                result.id = self._id(result.start)
            yield result

    def result(self, final: bool, text: str = "", words: Sequence[Heard] = ()) -> Result:
        """Give the held words, and after them any that are passed."""
        return Result(
            f"{self.text} {text}",
            final=final,
            id=self._id(self.start),
            start=self.start,
            end=self.end,
            words=[*self.words, *words],
            channel=None if self.mono else self.channel,
            repeatable=False,
        )

    def close(self) -> Iterator[Result]:
        """Give the held words as a final, if there are any, and start afresh."""
        if self.text:
            yield self.result(final=True)
        self.text, self.words = "", []

    def _id(self, start: float | None) -> str | None:
        if start is None:
            return self.request_id or None
        return f"{self.request_id}:{self.channel or 0}:{start}"


_decode = msgspec.msgpack.Decoder(Pieces).decode


def load(held: Held, key: str, fresh: Pieces) -> Pieces:
    return _decode(held[key]) if key in held else fresh


def store(held: Held, key: str, pieces: Pieces) -> None:
    held[key] = msgspec.msgpack.encode(pieces)


def close_streams(
    held: Held, vendor: str, leg: str | None, channel: int | str | None = None
) -> Iterator[Result]:
    """Close the utterances of one connection: on every channel, unless one is named."""
    for key in [key for key in held if key.startswith(f"{vendor}/")]:
        pieces = _decode(held[key])
        if pieces.leg == leg and channel in (None, pieces.channel):
            yield from pieces.close()
            store(held, key, pieces)


def release(held: Held) -> Iterator[Utterance]:
    """Give all that a conversation still holds, as finals."""
    for key, kept in held.items():
        if key.startswith(_HOLDERS):
            pieces = _decode(kept)
            for result in pieces.close():
                yield from utterances_of(result, pieces.leg)
