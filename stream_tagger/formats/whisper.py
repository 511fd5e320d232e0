"""Whisper, faster-whisper, whisper-timestamped and WhisperX: a whole result or one segment."""

from collections.abc import Iterator

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.format import vendor_format
from stream_tagger.formats.recognised import Held, Result, VendorMessage, require_any


class _Word(msgspec.Struct, gc=False):
    word: str = ""
    written: str = msgspec.field(default="", name="text")
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: str | int | None = None

    @property
    def text(self) -> str:
        return self.word or self.written


class _Segment(VendorMessage):
    text: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: str | int | None = None
    words: list[_Word] | None = None
    no_speech_prob: float | None = None
    avg_logprob: float | None = None

    @property
    def invented(self) -> bool:
        """Whisper's own test for words made up over silence."""
        return (self.no_speech_prob or 0) > 0.6 and (self.avg_logprob or 0) < -1


class _Message(_Segment):
    segments: list[_Segment] | None = None
    result: None = None
    """Vosk's results have `text` too."""

    def __post_init__(self) -> None:
        require_any(self, "segments", "text")

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for segment in self.segments or [self]:
            yield Result(
                "" if segment.invented else segment.text or "",
                start=segment.start,
                end=segment.end,
                words=() if segment.invented else segment.words or (),
                speaker=segment.speaker,
                # Times start again with each chunk of audio.
                repeatable=False,
            )


FORMAT = vendor_format("whisper", _Message)
