"""AssemblyAI: Universal Streaming (v3) and batch transcripts."""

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

_REMEMBERED_TURNS = 8
_decode_turns = msgspec.msgpack.Decoder(list[int]).decode


class _Word(msgspec.Struct, gc=False):
    text: str
    start: Seconds = 0
    end: Seconds = 0
    speaker: str | None = None

    def heard(self) -> HeardWord:
        return HeardWord(self.text, self.start / 1000, self.end / 1000, self.speaker)


class _Message(VendorMessage):
    type: str | None = None
    transcript: str | None = None
    turn_order: int | None = None
    end_of_turn: bool = False
    turn_is_formatted: bool = False
    speaker_label: str | None = None
    words: list[_Word] | None = None
    error: str | None = None
    # Batch
    status: str | None = None
    spoken: list[_Word] | None = msgspec.field(default=None, name="utterances")

    def __post_init__(self) -> None:
        require_any(self, "type", "status", "error")
        if self.type in ("Turn", "TurnInfo", "Results"):  # the last two are Deepgram's
            require_any(self, "transcript")
            require_any(self, "turn_order")

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        key = f"assemblyai/{leg}"
        words = [word.heard() for word in self.words or ()]
        if self.type == "Begin":
            held.pop(key, None)
        elif self.type == "Turn" and not (self.end_of_turn and self._ended_before(held, key)):
            # A partial's transcript leaves out the unsettled last word.
            settled = self.transcript if self.end_of_turn or not words else None
            text = settled or " ".join(word.text for word in words)
            yield Result(
                text, self.end_of_turn, self.turn_order, words=words, speaker=self.speaker_label
            )
        elif self.type is None and self.spoken:
            for turn in (utterance.heard() for utterance in self.spoken):
                yield Result(turn.text, start=turn.start, end=turn.end, speaker=turn.speaker)
        elif self.type is None:
            yield from turns_of([(None, words)])

    def _ended_before(self, held: Held, key: str) -> bool:
        """With `format_turns` a turn ends twice: plain, then formatted. The first one counts."""
        turn = (self.turn_order or 0) % 2**32
        plain = _decode_turns(held[key]) if key in held else []
        if self.turn_is_formatted:
            return turn in plain
        held[key] = msgspec.msgpack.encode([*plain, turn][-_REMEMBERED_TURNS:])
        return False


FORMAT = vendor_format("assemblyai", _Message)
