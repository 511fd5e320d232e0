"""Amazon Transcribe: streaming, Call Analytics and Live Call Analytics records.

The `aws` format also reads batch jobs and Contact Lens, which have modules of their own.
"""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats import aws_batch, aws_contact_lens
from stream_tagger.formats.pieces import Token, words_of
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Integer,
    Result,
    VendorMessage,
    from_milliseconds,
)
from stream_tagger.formats.variants import vendor_format


class _OfCall(VendorMessage, kw_only=True):
    call_id: str | None = msgspec.field(default=None, name="CallId")

    @property
    def conversation_id(self) -> str | None:
        return self.call_id or None


def _transcript_event(spell: Callable[[str], str]) -> Any:
    """Build the type of a streaming event, with its keys as `spell` writes them."""

    class Item(msgspec.Struct, rename=spell, gc=False):
        content: str | None = None
        item_type: str | None = None
        start_time: Seconds | None = None
        end_time: Seconds | None = None
        speaker: str | Integer | None = None

        def token(self) -> Token:
            word = HeardWord(self.content or "", self.start_time, self.end_time, self.speaker)
            is_mark = self.item_type == "punctuation" or not any(map(str.isalnum, word.text))
            return Token(word, attached=is_mark)

    class Alternative(msgspec.Struct, rename=spell):
        transcript: str
        items: list[Item] | None = None

    class Segment(msgspec.Struct, rename=spell):
        alternatives: list[Alternative]
        is_partial: bool | None = None
        result_id: str | None = None
        channel_id: str | None = None
        start_time: Seconds | None = None
        end_time: Seconds | None = None
        # A third spelling is refused, or its partials would pass for finals.
        is_partial_camel: None = msgspec.field(default=None, name="isPartial")

    class Transcript(msgspec.Struct, rename=spell):
        results: list[Segment]

    class TranscriptEvent(_OfCall, rename=spell):
        transcript: Transcript

        def results(self, held: Held, leg: str | None) -> Iterator[Result]:
            for segment in self.transcript.results:
                for best in segment.alternatives[:1]:
                    yield Result(
                        best.transcript,
                        final=not segment.is_partial,
                        id=segment.result_id,
                        start=segment.start_time,
                        end=segment.end_time,
                        words=words_of(item.token() for item in best.items or () if item.content),
                        channel=segment.channel_id,
                    )

    return TranscriptEvent


_OnTheWire = _transcript_event(lambda name: name.removeprefix("item_").title().replace("_", ""))
_FromPython = _transcript_event(lambda name: name)


class _Wrapped(_OfCall):
    event: _OnTheWire = msgspec.field(name="TranscriptEvent")  # type: ignore[valid-type]

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        event: VendorMessage = self.event
        yield from event.results(held, leg)


class _Utterance(_OfCall, rename="pascal"):
    transcript: str
    participant_role: str | None = None
    is_partial: bool | None = None
    utterance_id: str | None = None
    begin_offset_millis: Seconds | None = None
    end_offset_millis: Seconds | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        yield Result(
            self.transcript,
            final=not self.is_partial,
            id=self.utterance_id,
            start=from_milliseconds(self.begin_offset_millis),
            end=from_milliseconds(self.end_offset_millis),
            channel=self.participant_role,
        )


class _BareUtterance(_Utterance, kw_only=True):
    utterance_id: str


class _WrappedUtterance(_OfCall, rename="pascal"):
    utterance_event: _Utterance

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        return self.utterance_event.results(held, leg)


class _LiveCallSegment(_OfCall, rename="pascal"):
    transcript: str
    event_type: Literal["ADD_TRANSCRIPT_SEGMENT"] | None = None
    channel: str | None = None
    segment_id: str | None = None
    is_partial: bool | None = None
    start_time: Seconds | None = None
    end_time: Seconds | None = None

    def __post_init__(self) -> None:
        if not (self.event_type or self.segment_id or self.call_id):
            raise ValueError("Object missing required field `EventType`")

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        yield Result(
            self.transcript,
            final=not self.is_partial,
            id=self.segment_id,
            start=self.start_time,
            end=self.end_time,
            channel=self.channel,
        )


class _LiveCallControl(_OfCall, rename="pascal"):
    event_type: Literal[
        "START", "CONTINUE", "END", "START_TRANSCRIPT", "CONTINUE_TRANSCRIPT", "END_TRANSCRIPT",
        "UPDATE_AGENT", "ADD_S3_RECORDING_URL", "ADD_CALL_CATEGORY", "ADD_SUMMARY",
        "ADD_AGENT_ASSIST",
    ]  # fmt: skip


class _Category(_OfCall, rename="pascal"):
    category_event: dict[str, Any]


class _Exception(VendorMessage, rename="pascal", forbid_unknown_fields=True):
    message: str

    @property
    def connection_error(self) -> str:
        return self.message


FORMAT = vendor_format(
    "aws",
    *(_OnTheWire, _Wrapped, _FromPython, _WrappedUtterance, _BareUtterance, _LiveCallSegment),
    *aws_contact_lens.VARIANTS,
    *aws_batch.VARIANTS,
    *(_LiveCallControl, _Category, _Exception),
)
