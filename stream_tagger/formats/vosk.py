"""Vosk: partial and finished segments."""

from collections.abc import Iterator

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.recognised import Held, Result, VendorMessage
from stream_tagger.formats.variants import vendor_format


class _Word(msgspec.Struct, gc=False):
    start: Seconds | None = None
    end: Seconds | None = None


class _Partial(VendorMessage):
    partial: str

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        yield Result(self.partial, final=False)


class _Finished(VendorMessage):
    text: str
    result: list[_Word] | None = None
    # Other recognisers' messages have a `text` too, with one of these.
    type: None = None
    message_type: None = None
    status: None = None
    segments: None = None
    chunks: None = None
    words: None = None
    tokens: None = None
    no_speech_prob: None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        start, end = (self.result[0].start, self.result[-1].end) if self.result else (None, None)
        yield Result(self.text, start=start, end=end)


class _Alternatives(VendorMessage):
    alternatives: list[_Finished]

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for best in self.alternatives[:1]:
            yield from best.results(held, leg)


FORMAT = vendor_format("vosk", _Partial, _Finished, _Alternatives)
