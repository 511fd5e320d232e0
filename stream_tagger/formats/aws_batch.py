"""Amazon Transcribe's batch jobs."""

from typing import Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.pieces import Token, words_of
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Result,
    VendorMessage,
    turns_of,
    whole_recording,
)


class _Content(msgspec.Struct, gc=False):
    content: str


class _Timed(msgspec.Struct, gc=False, kw_only=True):
    start_time: Seconds | None = None
    end_time: Seconds | None = None
    speaker_label: str | None = None
    channel_label: str | None = None


class _Item(_Timed, gc=False):
    alternatives: list[_Content]
    type: str = "pronunciation"


class _Passage(_Timed, gc=False):
    transcript: str


class _SpeakerSegment(_Timed):
    items: list[_Timed] = []


class _Speakers(msgspec.Struct):
    segments: list[_SpeakerSegment] = []
    channel_label: str | None = None


class _Channel(msgspec.Struct):
    items: list[_Item]
    channel_label: str | None = None


class _Channels(msgspec.Struct):
    channels: list[_Channel]


class _Recording(msgspec.Struct):
    items: list[_Item] | None = None
    transcripts: list[_Passage] | None = None
    audio_segments: list[_Passage] | None = None
    channel_labels: _Channels | None = None
    speaker_labels: _Speakers | list[_Speakers] | None = None

    def __post_init__(self) -> None:
        if self.items is None and self.transcripts is None and self.channel_labels is None:
            raise ValueError("Object missing required field `items`")

    def channels(self) -> list[_Channel]:
        if self.channel_labels:
            return self.channel_labels.channels
        by_label: dict[str | None, _Channel] = {}
        label = None
        for item in self.items or ():
            label = item.channel_label or label
            by_label.setdefault(label, _Channel([], label)).items.append(item)
        return list(by_label.values())

    def voices(self) -> dict[tuple[str | None, float | None], str | None]:
        """Some jobs name the speakers only in a list of their own, by each word's start."""
        labels = self.speaker_labels or []
        lists = labels if isinstance(labels, list) else [labels]
        return {
            (speakers.channel_label if len(lists) > 1 else None, item.start_time): (
                item.speaker_label or segment.speaker_label
            )
            for speakers in lists
            for segment in speakers.segments
            for item in segment.items or [segment]
        }


class _Job(VendorMessage):
    recording: _Recording = msgspec.field(name="results")

    def results(self, held: Held, leg: str | None) -> list[Result]:
        voices, found = self.recording.voices(), []
        for channel in self.recording.channels():
            tokens, voice = [], None
            for item in channel.items:
                listed = voices.get((channel.channel_label, item.start_time))
                voice = item.speaker_label or listed or voices.get((None, item.start_time), voice)
                for best in item.alternatives[:1]:
                    word = HeardWord(best.content, item.start_time, item.end_time, voice)
                    tokens.append(Token(word, attached=item.type == "punctuation"))
            found += turns_of(channel.channel_label, words_of(tokens))
        return whole_recording(found or self._passages())

    def _passages(self) -> list[Result]:
        return [
            Result(
                passage.transcript,
                start=passage.start_time,
                end=passage.end_time,
                speaker=passage.speaker_label,
                channel=passage.channel_label,
            )
            for passage in self.recording.audio_segments or self.recording.transcripts or ()
        ]


class _Status(msgspec.Struct, rename="pascal"):
    transcription_job_status: Literal["QUEUED", "IN_PROGRESS", "FAILED", "COMPLETED"]
    failure_reason: str | None = None


class _JobDescription(VendorMessage, rename="pascal"):
    transcription_job: _Status

    @property
    def failure(self) -> str:
        job = self.transcription_job
        return job.failure_reason or (
            f"the job's status is {job.transcription_job_status}, and its words are in the file "
            "at `TranscriptFileUri`"
        )


VARIANTS = (_Job, _JobDescription)
