"""Deepgram: live results, Flux turns, the Voice Agent's transcript and batch results."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats import pieces
from stream_tagger.formats.pieces import Pieces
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


class _Word(msgspec.Struct, gc=False):
    word: str
    punctuated_word: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: Integer | None = None

    @property
    def text(self) -> str:
        return self.punctuated_word or self.word


class _Transcript(msgspec.Struct, gc=False):
    transcript: str
    words: list[_Word] | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    channel: Integer | None = None
    speaker: Integer | None = None


class _Channel(msgspec.Struct):
    alternatives: list[_Transcript]

    @property
    def best(self) -> _Transcript:
        return self.alternatives[0] if self.alternatives else _Transcript("")


class _Metadata(msgspec.Struct):
    request_id: str | None = None


class _Live(VendorMessage, tag="Results"):
    channel: _Channel
    channel_index: list[Integer] | None = None
    """The channel, then the number of channels."""
    is_final: bool | None = None
    speech_final: bool | None = None
    from_finalize: bool | None = None
    start: Seconds = 0
    duration: Seconds = 0
    metadata: _Metadata | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        number, *count = self.channel_index or (0, 1)
        key = f"deepgram/{leg}/{number}"
        stream = pieces.load(held, key, Pieces(leg, number))
        stream.mono = count == [1]
        yield from self._add_to(stream)
        pieces.store(held, key, stream)

    def _add_to(self, stream: Pieces) -> Iterator[Result]:
        request_id = (self.metadata and self.metadata.request_id) or ""
        text, words = self.channel.best.transcript.strip(), self.channel.best.words or ()
        piece = f"{request_id} {self.start} {self.duration} {text}"
        if self.is_final and text and stream.is_repeat(piece):
            return
        if request_id != stream.request_id:  # a reconnect
            yield from stream.close()
            stream.request_id = request_id
        if not stream.text:
            stream.start = self.start
        if text:
            stream.end = round(self.start + self.duration, 6)
        if not self.is_final:
            yield stream.result(False, text, words) if text else Result("", final=False)
            return
        if text:
            stream.text = f"{stream.text} {text}".lstrip()
            stream.words += [HeardWord(w.text, w.start, w.end, w.speaker) for w in words]
        too_long = len(stream.text) > pieces.LONGEST_HELD_CHARACTERS
        if self.speech_final or self.from_finalize or too_long:
            yield from stream.close()
        elif text:
            yield stream.result(final=False)


class _UtteranceEnd(VendorMessage, tag="UtteranceEnd"):
    channel: list[Integer] | None = None
    last_word_end: Seconds = 0

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        if self.last_word_end >= 0:
            channel = self.channel[0] if self.channel else None
            yield from pieces.close_streams(held, "deepgram", leg, channel)


class _StreamEnd(VendorMessage, tag="Metadata"):
    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        return pieces.close_streams(held, "deepgram", leg)


class _FluxTurn(VendorMessage, tag="TurnInfo"):
    event: Literal["StartOfTurn", "Update", "EagerEndOfTurn", "TurnResumed", "EndOfTurn"]
    transcript: str
    request_id: str = ""
    turn_index: Integer = 0
    audio_window_start: Seconds | None = None
    audio_window_end: Seconds | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        yield Result(
            self.transcript,
            final=self.event == "EndOfTurn",
            id=f"{self.request_id}:{self.turn_index}",
            start=self.audio_window_start,
            end=self.audio_window_end,
        )


class _AgentText(VendorMessage, tag="ConversationText"):
    role: str
    content: str

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        yield Result(self.content, role=self.role)


class _Error(VendorMessage, tag="Error"):
    description: str | None = None

    @property
    def connection_error(self) -> str:
        return self.description or "no reason is given"


class _Control(VendorMessage):
    # `History` restates a `ConversationText`.
    type: Literal[
        "SpeechStarted", "Connected", "ConfigureSuccess", "ConfigureFailure", "Warning", "Welcome",
        "Open", "Close", "KeepAlive", "SettingsApplied", "UserStartedSpeaking", "AgentThinking",
        "AgentStartedSpeaking", "AgentAudioDone", "History", "LatencyReport", "InjectionRefused",
        "FunctionCallRequest", "FunctionCallResponse", "FunctionCallCancelled", "PromptUpdated",
        "SpeakUpdated", "ThinkUpdated", "ThinkLiveUpdated", "ListenUpdated", "FrustrationDetected",
    ]  # fmt: skip


class _Recording(msgspec.Struct):
    channels: list[_Channel] | None = None
    utterances: list[_Transcript] | None = None

    def __post_init__(self) -> None:
        if self.channels is None and self.utterances is None:
            raise ValueError("Object missing required field `channels`")


class _Batch(VendorMessage):
    recording: _Recording = msgspec.field(name="results")

    def results(self, held: Held, leg: str | None) -> list[Result]:
        found = [
            Result(
                spoken.transcript,
                start=spoken.start,
                end=spoken.end,
                words=spoken.words or (),
                speaker=spoken.speaker,
                channel=spoken.channel,
            )
            for spoken in self.recording.utterances or ()
        ]
        if not found:
            for number, channel in enumerate(self.recording.channels or ()):
                if channel.best.words:
                    found += turns_of(number, channel.best.words)
                elif channel.best.transcript:
                    found.append(Result(channel.best.transcript, channel=number))
        return whole_recording(found)


class _FailedBatch(VendorMessage):
    err_msg: str

    @property
    def failure(self) -> str:
        return self.err_msg


FORMAT = vendor_format(
    "deepgram",
    _Live | _UtteranceEnd | _StreamEnd | _FluxTurn | _AgentText | _Error,
    _Control,
    _Live,  # on its own it needs no `type`, which early results lacked
    _Batch,
    _FailedBatch,
)
