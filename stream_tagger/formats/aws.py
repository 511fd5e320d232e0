"""Amazon Transcribe: streaming, Call Analytics, Live Call Analytics records and batch jobs."""

from collections.abc import Iterator

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.format import vendor_format
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Result,
    VendorMessage,
    require_any,
    turns_of,
)


class _Content(msgspec.Struct, rename="pascal", gc=False):
    content: str = ""


class _Item(_Content, gc=False):
    type: str = "pronunciation"
    start_time: Seconds | None = None
    end_time: Seconds | None = None
    speaker: str | int | None = None
    alternatives: list[_Content] = []
    """Where a batch job puts the content."""


def _words(items: list[_Item] | None) -> list[HeardWord]:
    words: list[HeardWord] = []
    for item in items or ():
        content = item.alternatives[0].content if item.alternatives else item.content
        if item.type == "pronunciation":
            words.append(HeardWord(content, item.start_time, item.end_time, item.speaker))
        elif item.type == "punctuation" and words:
            words[-1].text += content
    return words


class _Alternative(msgspec.Struct, rename="pascal"):
    transcript: str
    items: list[_Item] | None = None


class _Result(msgspec.Struct, rename="pascal"):
    alternatives: list[_Alternative]
    is_partial: bool = False
    result_id: str | None = None
    channel_id: str | None = None
    start_time: Seconds | None = None
    end_time: Seconds | None = None


class _Transcript(msgspec.Struct, rename="pascal"):
    results: list[_Result]


class _TranscriptEvent(msgspec.Struct, rename="pascal"):
    transcript: _Transcript


class _UtteranceEvent(msgspec.Struct, rename="pascal"):
    transcript: str = ""
    is_partial: bool = False
    utterance_id: str | None = None
    participant_role: str | None = None
    begin_offset_millis: Seconds = 0
    end_offset_millis: Seconds = 0


class _Channel(msgspec.Struct, rename="pascal"):
    items: list[_Item]
    channel_id: str | None = None


class _Channels(msgspec.Struct):
    channels: list[_Channel]


class _Batch(_Channel):
    channel_labels: _Channels | None = msgspec.field(default=None, name="channel_labels")


class _Message(VendorMessage, rename="pascal"):
    transcript: _Transcript | str | None = None
    transcript_event: _TranscriptEvent | None = None
    utterance_event: _UtteranceEvent | None = None
    batch: _Batch | None = msgspec.field(default=None, name="Results")
    message: str | None = None
    category_event: object = None
    # Live Call Analytics
    event_type: str | None = None
    call_id: str | None = None
    channel: str | None = None
    segment_id: str | None = None
    is_partial: bool = False
    start_time: Seconds | None = None
    end_time: Seconds | None = None

    def __post_init__(self) -> None:
        controls = ("message", "category_event", "event_type")
        require_any(self, "transcript", "transcript_event", "utterance_event", "batch", *controls)
        if isinstance(self.transcript, str):
            require_any(self, "event_type", "segment_id", "call_id")

    @property
    def conversation_id(self) -> str | None:
        return self.call_id

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        transcript = self.transcript_event.transcript if self.transcript_event else self.transcript
        if isinstance(transcript, _Transcript):
            for result in transcript.results:
                for best in result.alternatives[:1]:
                    yield Result(
                        best.transcript,
                        not result.is_partial,
                        result.result_id,
                        result.start_time,
                        result.end_time,
                        _words(best.items),
                        channel=result.channel_id,
                    )
        elif transcript is not None:
            times = self.start_time, self.end_time
            yield Result(
                transcript, not self.is_partial, self.segment_id, *times, channel=self.channel
            )
        elif event := self.utterance_event:
            times = event.begin_offset_millis / 1000, event.end_offset_millis / 1000
            final, role = not event.is_partial, event.participant_role
            yield Result(event.transcript, final, event.utterance_id, *times, channel=role)
        elif batch := self.batch:
            channels = batch.channel_labels.channels if batch.channel_labels else [batch]
            yield from turns_of((channel.channel_id, _words(channel.items)) for channel in channels)


_SNAKE_CASE = (
    "transcript results alternatives items content type speaker is_partial result_id channel_id "
    "start_time end_time"
)
FORMAT = vendor_format(
    "aws",
    _Message,
    {key: key.title().replace("_", "") for key in _SNAKE_CASE.split()}
    | {"item_type": "Type", "speaker_label": "Speaker", "channel_label": "ChannelId"},
)
