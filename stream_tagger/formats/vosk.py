"""Vosk: partial and finished segments."""

from collections.abc import Iterator

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.format import vendor_format
from stream_tagger.formats.recognised import Held, Result, VendorMessage, require_any


class _Word(msgspec.Struct, gc=False):
    start: Seconds | None = None
    end: Seconds | None = None


class _Alternative(msgspec.Struct):
    text: str
    result: list[_Word] = []


class _Message(VendorMessage):
    text: str | None = None
    partial: str | None = None
    result: list[_Word] = []
    alternatives: list[_Alternative] | None = None
    segments: None = None
    """Whisper's results have `text` too."""

    def __post_init__(self) -> None:
        require_any(self, "text", "partial", "alternatives")

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        if self.partial is not None:
            yield Result(self.partial, final=False)
            return
        best = (
            self.alternatives[0]
            if self.alternatives
            else _Alternative(self.text or "", self.result)
        )
        start, end = (best.result[0].start, best.result[-1].end) if best.result else (None, None)
        yield Result(best.text, start=start, end=end)


FORMAT = vendor_format("vosk", _Message)
