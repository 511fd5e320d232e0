"""ElevenLabs Scribe: real-time messages and transcribed files."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal
from zlib import crc32

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Integer,
    Result,
    VendorMessage,
    turns_of,
    whole_recording,
)
from stream_tagger.formats.variants import vendor_format

_REMEMBERED_COMMITS = 4


class _Word(msgspec.Struct, gc=False):
    type: Literal["word", "spacing", "audio_event"] | None = None
    text: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    speaker_id: str | None = None
    channel_index: Integer | None = None

    @property
    def is_spoken(self) -> bool:
        return self.type in ("word", None) and bool(self.text and self.text.strip())

    def heard(self) -> HeardWord:
        return HeardWord(self.text or "", self.start, self.end, self.speaker_id)


class _Partial(VendorMessage):
    message_type: Literal["partial_transcript"]
    text: str
    channel_index: Integer | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        yield Result(self.text, final=False, channel=self.channel_index)


class _Commit(msgspec.Struct, array_like=True):
    digest: int
    forms: list[str]


_decode_commits = msgspec.msgpack.Decoder(list[_Commit]).decode


class _Committed(VendorMessage):
    message_type: Literal[
        "committed_transcript", "committed_transcript_with_timestamps",
        "final_transcript", "final_transcript_with_timestamps",
    ]  # fmt: skip
    text: str
    words: list[_Word] | None = None
    channel_index: Integer | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        """One commit can come in several of these forms. The first one counts."""
        key = f"elevenlabs/{leg}/{self.channel_index}"
        commits = _decode_commits(held[key]) if key in held else []
        digest = crc32(self.text.strip().encode())
        for commit in commits:
            if commit.digest == digest and self.message_type not in commit.forms:
                commit.forms.append(self.message_type)
                break
        else:
            commits.append(_Commit(digest, [self.message_type]))
            words = [word.heard() for word in self.words or () if word.is_spoken]
            yield Result(self.text, words=words, channel=self.channel_index)
        held[key] = msgspec.msgpack.encode(commits[-_REMEMBERED_COMMITS:])


class _Control(VendorMessage):
    # The transcripts among these restate a commit.
    message_type: Literal[
        "session_started", "warning", "committed_transcript_entities", "diarized_transcript",
        "redacted_transcript", "edited_transcript", "speakers_merged", "speaker_names",
    ]  # fmt: skip


class _Error(VendorMessage):
    message_type: str
    error: str

    @property
    def connection_error(self) -> str:
        return self.error


class _File(VendorMessage):
    text: str
    words: list[_Word]
    language_code: str | None = None
    language_probability: float | None = None
    channel_index: Integer | None = None
    message_type: None = None
    audio_url: None = None
    segments: None = None

    def __post_init__(self) -> None:
        if not (self.words[0].type if self.words else self.language_code):
            raise ValueError("Object missing required field `type` in its `words`")

    def turns(self) -> list[Result]:
        channels = defaultdict(list)
        for word in self.words:
            if word.is_spoken:
                # With several channels, `speaker_id` already tells them apart.
                channel = self.channel_index if word.channel_index is None else word.channel_index
                by_voice = word.speaker_id == f"speaker_{channel}"
                channels[channel, by_voice].append(word.heard())
        turns = [
            turn
            for (channel, by_voice), words in channels.items()
            for turn in turns_of(None if by_voice else channel, words)
        ]
        return turns if self.words else [Result(self.text, channel=self.channel_index)]

    def results(self, held: Held, leg: str | None) -> list[Result]:
        return whole_recording(self.turns())


class _Channels(VendorMessage):
    transcripts: list[_File]

    def results(self, held: Held, leg: str | None) -> list[Result]:
        return whole_recording(
            turn for file in self.transcripts for turn in file.turns() if turn.text
        )


class _Delivered(msgspec.Struct):
    transcription: _File


class _Webhook(VendorMessage):
    type: Literal["speech_to_text_transcription"]
    data: _Delivered

    def results(self, held: Held, leg: str | None) -> list[Result]:
        return self.data.transcription.results(held, leg)


FORMAT = vendor_format(
    "elevenlabs", _Partial, _Committed, _Control, _Error, _File, _Channels, _Webhook
)
