"""Soniox: real-time responses and stored transcripts. Its tokens are parts of words."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats import pieces
from stream_tagger.formats.pieces import Pieces, Token, words_of
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Integer,
    Result,
    VendorMessage,
    from_milliseconds,
    turns_of,
)
from stream_tagger.formats.variants import vendor_format

_ENDS = ("<end>", "<fin>")


class _Token(msgspec.Struct, gc=False):
    text: str
    start_ms: Seconds | None = None
    end_ms: Seconds | None = None
    is_final: bool | None = None
    speaker: str | Integer | None = None
    translation_status: str | None = None


def _spoken(tokens: Iterable[_Token], after_space: bool = False) -> list[Token]:
    """A space starts a word, and may be a token of its own."""
    spoken = []
    for token in tokens:
        if token.translation_status == "translation" or token.text in _ENDS:
            continue
        if text := token.text.strip():
            start, end = from_milliseconds(token.start_ms), from_milliseconds(token.end_ms)
            attached = not (after_space or token.text[0].isspace())
            spoken.append(Token(HeardWord(text, start, end, token.speaker), attached))
        after_space = token.text[-1:].isspace()
    return spoken


class _Live(VendorMessage):
    """A final token comes once. The others are a guess, which the next response replaces."""

    tokens: list[_Token] | None = None
    finished: bool | None = None
    final_audio_proc_ms: Seconds | None = None
    error_code: Integer | None = None
    error_message: str | None = None
    text: None = None

    def __post_init__(self) -> None:
        if self.tokens is None and not self.finished and self.error_message is None:
            raise ValueError("Object missing required field `tokens`")
        if self.tokens is None and not self.finished and self.error_code is None:
            raise ValueError("Object missing required field `error_code`")

    @property
    def connection_error(self) -> str | None:
        return self.error_message

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        key, space_key = f"soniox/{leg}", f"soniox-space/{leg}"
        stream = pieces.load(held, key, Pieces(leg))
        fixed = [token for token in self.tokens or () if token.is_final]
        if any(token.end_ms for token in fixed) and stream.is_repeat(str(fixed)):
            return
        for is_end, run in groupby(fixed, lambda token: token.text in _ENDS):
            after_space = held.pop(space_key, None) is not None
            yield from stream.close() if is_end else stream.add(_spoken(run, after_space))
        if fixed and fixed[-1].text[-1:].isspace():
            held[space_key] = b""
        guesses = _spoken((t for t in self.tokens or () if not t.is_final), space_key in held)
        settled = from_milliseconds(self.final_audio_proc_ms)
        if self.finished or self.error_message or stream.silent_until(settled):
            yield from stream.close()
        if fixed or guesses:
            yield from stream.interim(guesses)
        pieces.store(held, key, stream)


class _Stored(VendorMessage):
    text: str
    tokens: list[_Token]

    def results(self, held: Held, leg: str | None) -> list[Result]:
        return turns_of(None, words_of(_spoken(self.tokens))) or [Result(self.text)]


class _Job(VendorMessage):
    status: Literal["queued", "processing", "completed", "error"]
    filename: str
    error_message: str | None = None

    @property
    def failure(self) -> str:
        return self.error_message or f"the message describes a job whose status is {self.status}"


FORMAT = vendor_format("soniox", _Live, _Stored, _Job)
