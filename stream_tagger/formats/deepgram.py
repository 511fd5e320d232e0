"""Deepgram: live results, Flux turns and batch results."""

from collections.abc import Iterator
from zlib import crc32

import msgspec

from stream_tagger.events import Seconds, Utterance
from stream_tagger.formats.format import vendor_format
from stream_tagger.formats.recognised import (
    Heard,
    HeardWord,
    Held,
    Result,
    VendorMessage,
    in_time_order,
    require_any,
    turns_of,
    utterances_of,
)

# A caller who never pauses still gets labels, and the state stays small.
_LONGEST_HELD_CHARACTERS = 4000
_REMEMBERED_PIECES = 16
_KEY = "deepgram/"


class _Word(msgspec.Struct, gc=False):
    word: str
    punctuated_word: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: int | None = None

    @property
    def text(self) -> str:
        return self.punctuated_word or self.word


class _Transcript(msgspec.Struct, gc=False):
    transcript: str
    words: list[_Word] = []
    start: Seconds | None = None
    end: Seconds | None = None
    channel: int = 0
    speaker: int | None = None


class _Channel(msgspec.Struct):
    alternatives: list[_Transcript]


class _Batch(msgspec.Struct):
    channels: list[_Channel] = []
    utterances: list[_Transcript] | None = None

    def results(self) -> list[Result]:
        if self.utterances:
            return in_time_order(
                Result(u.transcript, True, None, u.start, u.end, u.words, u.speaker, u.channel)
                for u in self.utterances
            )
        best = [(n, c.alternatives[0]) for n, c in enumerate(self.channels) if c.alternatives]
        untimed = [Result(heard.transcript, channel=n) for n, heard in best if not heard.words]
        return turns_of((n, heard.words) for n, heard in best) + untimed


class _Metadata(msgspec.Struct):
    request_id: str = ""


class _Stream(msgspec.Struct, array_like=True):
    """The fixed pieces of one audio stream's unfinished utterance."""

    leg: str | None
    channel: int
    request_id: str = ""
    text: str = ""
    start: float | None = None
    end: float | None = None
    words: list[HeardWord] = []
    seen: list[int] = []

    def result(self, final: bool, text: str = "", words: list[_Word] | None = None) -> Result:
        heard: list[Heard] = [*self.words, *(words or ())]
        id_ = f"{self.request_id}:{self.channel}:{self.start}"
        whole = f"{self.text} {text}"
        return Result(whole, final, id_, self.start, self.end, heard, None, self.channel, False)

    def close(self) -> Iterator[Result]:
        if self.text:
            yield self.result(final=True)
        self.text, self.words = "", []


_decode_stream = msgspec.msgpack.Decoder(_Stream).decode


def _streams(held: Held) -> list[tuple[str, _Stream]]:
    return [(key, _decode_stream(kept)) for key, kept in held.items() if key.startswith(_KEY)]


class _Message(VendorMessage):
    type: str | None = None
    channel: _Channel | list[int] | None = None
    channel_index: list[int] = []
    is_final: bool = False
    speech_final: bool = False
    from_finalize: bool | None = None
    start: Seconds = 0
    duration: Seconds = 0
    metadata: _Metadata | None = None
    last_word_end: Seconds = 0
    batch: _Batch | None = msgspec.field(default=None, name="results")
    # Flux
    event: str | None = None
    request_id: str = ""
    turn_index: int = 0
    transcript: str | None = None
    audio_window_start: Seconds | None = None
    audio_window_end: Seconds | None = None

    def __post_init__(self) -> None:
        if self.type == "TurnInfo":
            require_any(self, "transcript")
        elif self.type in (None, "Results") or self.transcript is not None:
            require_any(self, "channel", "batch")

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        if self.batch:
            yield from self.batch.results()
        elif self.type == "TurnInfo":
            final, id_ = self.event == "EndOfTurn", f"{self.request_id}:{self.turn_index}"
            yield Result(
                self.transcript or "", final, id_, self.audio_window_start, self.audio_window_end
            )
        elif isinstance(self.channel, _Channel):
            number = self.channel_index[0] if self.channel_index else 0
            key = f"{_KEY}{leg}/{number}"
            stream = _decode_stream(held[key]) if key in held else _Stream(leg, number)
            best = self.channel.alternatives[0] if self.channel.alternatives else _Transcript("")
            yield from self._piece(stream, best)
            held[key] = msgspec.msgpack.encode(stream)
        elif self.type == "Metadata" or (self.type == "UtteranceEnd" and self.last_word_end >= 0):
            for key, stream in _streams(held):
                if stream.leg == leg and (not self.channel or self.channel[0] == stream.channel):
                    yield from stream.close()
                    held[key] = msgspec.msgpack.encode(stream)

    def _piece(self, stream: _Stream, piece: _Transcript) -> Iterator[Result]:
        request_id = self.metadata.request_id if self.metadata else ""
        text = piece.transcript.strip()
        digest = crc32(f"{request_id} {self.start} {self.duration} {text}".encode())
        if self.is_final and digest in stream.seen:
            return
        if request_id != stream.request_id:  # a reconnect
            yield from stream.close()
            stream.request_id = request_id
        if not stream.text:
            stream.start = self.start
        if text:
            stream.end = round(self.start + self.duration, 6)
        if not self.is_final:
            yield stream.result(False, text, piece.words) if text else Result("", final=False)
            return
        if text:
            stream.seen = [*stream.seen, digest][-_REMEMBERED_PIECES:]
            stream.text = f"{stream.text} {text}".lstrip()
            stream.words += [HeardWord(w.text, w.start, w.end, w.speaker) for w in piece.words]
        if self.speech_final or self.from_finalize or len(stream.text) > _LONGEST_HELD_CHARACTERS:
            yield from stream.close()
        elif text:
            yield stream.result(final=False)


def _release(held: Held) -> Iterator[Utterance]:
    for _, stream in _streams(held):
        for result in stream.close():
            yield from utterances_of(result, stream.leg)


FORMAT = vendor_format("deepgram", _Message, release=_release)
