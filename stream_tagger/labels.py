"""What comes out: labels and dead letters."""

from typing import Any, Literal

import msgspec

from stream_tagger.turns import Speaker


class Segment(msgspec.Struct, gc=False):
    """One act inside an utterance."""

    span: tuple[int, int]
    act: str
    name: str
    group: str
    confidence: float
    group_confidence: float


class Next(msgspec.Struct, gc=False):
    """The likeliest group of the coming act, from any speaker."""

    group: str
    confidence: float


class Answer(msgspec.Struct, gc=False):
    """The yes, no or hedge that a whole turn amounts to."""

    value: Literal["yes", "no", "unsure"]
    confidence: float


class Label(msgspec.Struct, gc=False, omit_defaults=True):
    """The acts of one utterance. The top-level act is the one a listener has to respond to."""

    id: str
    conversation_id: str
    seq: int
    speaker: Speaker
    final: bool
    act: str
    name: str
    group: str
    confidence: float
    group_confidence: float
    segments: list[Segment]
    next: Next
    model: str
    # Unlike a plain default, a factory's None is written out, as null.
    answer: Answer | None = msgspec.field(default_factory=lambda: None)
    """None when the turn is no such answer."""
    interrupts: float | None = None
    """The probability that a bot that is speaking should stop."""
    complete: float | None = None
    """The probability that the words so far are a finished turn."""
    text: str | None = None
    utterance_id: str | int | None = None
    start: float | None = None
    end: float | None = None
    meta: Any = None


class DeadLetter(msgspec.Struct, omit_defaults=True):
    """A refused record: why, where it lies, and what it held."""

    reason: str
    kind: str
    topic: str
    partition: int
    offset: int
    key: str | None = None
    value: bytes | None = None
    """Base64 in JSON. Absent in no-text mode."""
    truncated: bool = False
