"""AssemblyAI: Universal Streaming (v3), the earlier real-time API and batch transcripts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Integer,
    Result,
    VendorMessage,
    from_milliseconds,
    turns_of,
    whole_recording,
)
from stream_tagger.formats.variants import vendor_format

_REMEMBERED_TURNS = 8
_decode_turns = msgspec.msgpack.Decoder(list[int]).decode


class _Stretch(msgspec.Struct, gc=False):
    """A word or an utterance."""

    text: str
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: str | None = None
    channel: str | Integer | None = None

    def heard(self) -> HeardWord:
        start, end = from_milliseconds(self.start), from_milliseconds(self.end)
        return HeardWord(self.text, start, end, self.speaker)

    @property
    def side(self) -> str | int | None:
        """With several channels, a speaker's name already starts with the channel's."""
        return None if self.speaker else self.channel


class _Turn(VendorMessage, tag="Turn"):
    transcript: str
    turn_order: Integer
    end_of_turn: bool = False
    turn_is_formatted: bool | None = None
    speaker_label: str | None = None
    words: list[_Stretch] | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        if self.end_of_turn and self._ended_before(held, f"assemblyai/{leg}"):
            return
        words = [word.heard() for word in self.words or ()]
        # A partial's transcript leaves out the unsettled last word.
        settled = self.transcript if self.end_of_turn or not words else None
        yield Result(
            settled or " ".join(word.text for word in words),
            final=self.end_of_turn,
            id=self.turn_order,
            words=words,
            speaker=self.speaker_label,
        )

    def _ended_before(self, held: Held, key: str) -> bool:
        """With `format_turns` a turn ends twice: plain, then formatted. The first one counts."""
        turn = self.turn_order % 2**32
        plain = _decode_turns(held[key]) if key in held else []
        if self.turn_is_formatted:
            return turn in plain
        held[key] = msgspec.msgpack.encode([*plain, turn][-_REMEMBERED_TURNS:])
        return False


class _Begin(VendorMessage, tag="Begin"):
    def results(self, held: Held, leg: str | None) -> list[Result]:
        held.pop(f"assemblyai/{leg}", None)
        return []


class _Control(VendorMessage):
    type: Literal[
        "Termination", "SpeechStarted", "Heartbeat", "Silence", "Warning", "SpeakerRevision",
        "LLMGatewayResponse",
    ]  # fmt: skip


class _Batch(VendorMessage):
    status: Literal["completed", "error", "queued", "processing"]
    error: str | None = None
    text: str | None = None
    words: list[_Stretch] | None = None
    spoken: list[_Stretch] | None = msgspec.field(default=None, name="utterances")
    audio_url: str | None = None

    def __post_init__(self) -> None:
        if (self.audio_url, self.error, self.text, self.words, self.spoken) == (None,) * 5:
            raise ValueError("Object missing required field `text`")

    @property
    def failure(self) -> str | None:
        if self.status != "completed":
            return self.error or f"the job's status is {self.status}"
        if self.text is None and self.words is None and self.spoken is None:
            return "the message lists the job, and does not hold its words"
        return None

    def results(self, held: Held, leg: str | None) -> list[Result]:
        if self.spoken:
            return whole_recording(
                Result(
                    turn.text, start=turn.start, end=turn.end, speaker=turn.speaker, channel=side
                )
                for turn, side in ((spoken.heard(), spoken.side) for spoken in self.spoken)
            )
        if not self.words:
            return [Result(self.text or "")]
        sides = defaultdict(list)
        for word in self.words:
            sides[word.side].append(word.heard())
        return whole_recording(turn for side in sides for turn in turns_of(side, sides[side]))


class _Error(VendorMessage):
    error: str
    type: Literal["Error"] | None = None
    status: None = None
    message_type: None = None

    @property
    def connection_error(self) -> str:
        return self.error


class _EarlierRealTime(VendorMessage):
    message_type: Literal[
        "PartialTranscript", "FinalTranscript", "SessionBegins", "SessionInformation",
        "SessionTerminated",
    ]  # fmt: skip
    text: str | None = None
    audio_start: Seconds | None = None
    audio_end: Seconds | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        if self.text is not None:
            yield Result(
                self.text,
                final=self.message_type == "FinalTranscript",
                start=from_milliseconds(self.audio_start),
                end=from_milliseconds(self.audio_end),
            )


FORMAT = vendor_format("assemblyai", _Turn | _Begin, _Control, _Batch, _Error, _EarlierRealTime)
