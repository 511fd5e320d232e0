"""Whisper and its ports: a whole result, one segment, or a file that OpenAI streams back."""

from collections.abc import Iterator

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats import openai_stream
from stream_tagger.formats.recognised import (
    Held,
    Integer,
    Result,
    VendorMessage,
    from_milliseconds,
)
from stream_tagger.formats.variants import vendor_format


class _Word(msgspec.Struct, gc=False):
    word: str = ""
    written: str = msgspec.field(default="", name="text")
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: str | Integer | None = None
    # ElevenLabs has `text` and `words` too.
    type: None = None
    speaker_id: None = None

    @property
    def text(self) -> str:
        return self.word or self.written


class _Segment(VendorMessage, kw_only=True):
    text: str
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: str | Integer | None = None
    words: list[_Word] | None = None
    tokens: list[int] | None = None
    no_speech_prob: float | None = None
    avg_logprob: float | None = None
    completed: None = None
    """WhisperLive restates its segments in each message, so they must not count as new."""

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        # Whisper's own test for words made up over silence.
        invented = (self.no_speech_prob or 0) > 0.6 and (self.avg_logprob or 0) < -1
        yield Result(
            "" if invented else self.text,
            start=self.start,
            end=self.end,
            words=() if invented else self.words or (),
            speaker=self.speaker,
            # Times start again with each chunk of audio.
            repeatable=False,
        )


class _LoneSegment(_Segment, kw_only=True):
    # Other recognisers' messages have a `text` too, with one of these.
    type: None = None
    message_type: None = None
    audio_url: None = None
    result: None = None
    segments: None = None
    chunks: None = None
    spoken: None = msgspec.field(default=None, name="utterances")


class _Whole(VendorMessage):
    segments: list[_Segment]
    text: str | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for segment in self.segments or [_Segment(text=self.text or "")]:
            yield from segment.results(held, leg)


class _Offsets(msgspec.Struct, gc=False):
    start: Seconds = msgspec.field(name="from")
    end: Seconds = msgspec.field(name="to")


class _CppSegment(msgspec.Struct):
    text: str
    offsets: _Offsets
    speaker: str | Integer | None = None


class _Cpp(VendorMessage):
    """What whisper.cpp writes with `--output-json`."""

    transcription: list[_CppSegment]

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for segment in self.transcription:
            yield Result(
                "" if segment.text.strip() == "[BLANK_AUDIO]" else segment.text,
                start=from_milliseconds(segment.offsets.start),
                end=from_milliseconds(segment.offsets.end),
                speaker=segment.speaker,
                repeatable=False,
            )


class _Chunk(msgspec.Struct):
    text: str
    timestamp: tuple[Seconds | None, Seconds | None]
    speaker: str | Integer | None = None


class _Pipeline(VendorMessage):
    """The result of the Transformers pipeline. Some tools add its chunks again, with speakers."""

    chunks: list[_Chunk]
    speakers: list[_Chunk] | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for chunk in self.speakers or self.chunks:
            start, end = chunk.timestamp
            yield Result(chunk.text, start=start, end=end, speaker=chunk.speaker, repeatable=False)


VARIANTS = (_Whole, _LoneSegment, openai_stream.FileEvent, _Cpp, _Pipeline)
FORMAT = vendor_format("whisper", *VARIANTS)
