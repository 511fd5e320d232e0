"""Amazon Connect Contact Lens, live and after the call, and Transcribe's post-call analytics."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.recognised import (
    Held,
    Result,
    VendorMessage,
    from_milliseconds,
    whole_recording,
)

_Event = Literal["STARTED", "SEGMENTS", "COMPLETED", "FAILED"]


class _Spoken(msgspec.Struct, rename="pascal", kw_only=True):
    participant_id: str | None = None
    participant_role: str | None = None
    begin_offset_millis: Seconds | None = None
    end_offset_millis: Seconds | None = None

    def _result(self, text: str, final: bool, id_: str | None) -> Result:
        return Result(
            text,
            final=final,
            id=id_,
            start=from_milliseconds(self.begin_offset_millis),
            end=from_milliseconds(self.end_offset_millis),
            role=self.participant_role or self.participant_id,
            unique_id=True,
        )


class _Turn(_Spoken):
    content: str
    id: str | None = None

    def result(self) -> Result:
        return self._result(self.content, final=True, id_=self.id)


class _PartOfTurn(_Spoken):
    partial_content: str
    transcript_id: str | None = None

    def result(self) -> Result:
        return self._result(self.partial_content, final=False, id_=self.transcript_id)


class _Segment(msgspec.Struct, rename="pascal"):
    transcript: _Turn | None = None
    utterance: _PartOfTurn | None = None
    categories: Any = None
    issues: Any = None
    event: Any = None
    attachments: Any = None
    post_contact_summary: Any = None
    automated_interaction_summary: Any = None
    extracted_information: Any = None

    def __post_init__(self) -> None:
        if all(value is None for value in msgspec.structs.astuple(self)):
            raise ValueError("Unknown kind of segment")


class _Live(VendorMessage, rename="pascal"):
    """A record of the Kinesis stream, or a page from `ListRealtimeContactAnalysisSegments`."""

    segments: list[_Segment] | None = None
    contact_id: str | None = None
    event_type: _Event | None = None
    streaming_event_type: _Event | None = None

    def __post_init__(self) -> None:
        if self.segments is None and self._event in (None, "SEGMENTS"):
            raise ValueError("Object missing required field `Segments`")

    @property
    def _event(self) -> str | None:
        return self.event_type or self.streaming_event_type

    @property
    def conversation_id(self) -> str | None:
        return self.contact_id or None

    @property
    def failure(self) -> str | None:
        return "the analysis of the contact FAILED" if self._event == "FAILED" else None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for segment in self.segments or ():
            yield from (part.result() for part in (segment.utterance, segment.transcript) if part)


class _PostCall(VendorMessage, rename="pascal"):
    transcript: list[_Turn]
    job_status: str | None = None

    @property
    def failure(self) -> str | None:
        failed = self.job_status == "FAILED" and not self.transcript
        return "the job's status is FAILED" if failed else None

    def results(self, held: Held, leg: str | None) -> list[Result]:
        return whole_recording(turn.result() for turn in self.transcript)


VARIANTS = (_Live, _PostCall)
