"""What the recognisers' messages have in common."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Protocol

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.turns import Speaker

Held = dict[str, bytes]
"""What a format keeps between the messages of one conversation, for each audio stream."""

MAX_HELD_BYTES = 200_000
_UNDECIDED = (None, "", "UNKNOWN", "Unknown", "UU")
_PAUSE_SECONDS = 1.0
_LONGEST_TURN_WORDS = 2000


class Heard(Protocol):
    """One recognised word."""

    @property
    def text(self) -> str: ...
    @property
    def start(self) -> float | None: ...
    @property
    def end(self) -> float | None: ...
    @property
    def speaker(self) -> Speaker: ...


class HeardWord(msgspec.Struct, array_like=True, gc=False):
    text: str
    start: float | None = None
    end: float | None = None
    speaker: Speaker = None


class Recognised(Utterance, gc=False):
    """Counters restart on a reconnect, so a repeat has to match in times and words too."""

    fingerprint: str | None = None

    def repeat_key(self) -> str | None:
        return self.fingerprint


class Result(msgspec.Struct, gc=False):
    """One transcript out of a message."""

    text: str
    final: bool = True
    id: str | int | None = None
    start: float | None = None
    end: float | None = None
    words: Sequence[Heard] = ()
    speaker: Speaker = None
    """The recogniser's guess at the voice, where it gives one for the whole result."""
    channel: Speaker = None
    repeatable: bool = True
    """False where equal times and words can be a new utterance."""


class VendorMessage(msgspec.Struct, gc=False):
    """A message with nothing to label, and the base of those that have something."""

    @property
    def conversation_id(self) -> str | None:
        return None

    def results(self, held: Held, leg: str | None) -> Iterable[Result]:
        """`leg` is the speaker that the producer named for this audio stream, if any."""
        return ()

    def utterances(self, held: Held, leg: str | None) -> Iterator[Utterance]:
        for result in self.results(held, leg):
            yield from utterances_of(result, leg)


def require_any(message: msgspec.Struct, *fields: str) -> None:
    """Tell another recogniser's message from a control message; the usual field comes first."""
    if all(getattr(message, field) is None for field in fields):
        names = dict(zip(message.__struct_fields__, message.__struct_encode_fields__, strict=True))
        raise ValueError(f"Object missing required field `{names[fields[0]]}`")


def utterances_of(result: Result, leg: str | None) -> Iterator[Utterance]:
    """Give one event for each voice in the result."""
    parts = list(_by_voice(result)) if len({w.speaker for w in result.words}) > 1 else [result]
    for number, part in enumerate(parts):
        text, words, start, end = part.text.strip(), part.words, part.start, part.end
        voice = words[0].speaker if words and words[0].speaker not in _UNDECIDED else part.speaker
        if words:
            start = words[0].start if start is None else start
            end = words[-1].end if end is None else end
        known = part.final and part.repeatable and end is not None
        yield Recognised(
            text=text,
            speaker=_speaker(leg, part.channel, None if voice in _UNDECIDED else voice, len(parts)),
            final=part.final,
            utterance_id=f"{part.id}.{number}" if number and part.id is not None else part.id,
            start=start,
            end=end,
            fingerprint=f"{part.id} {number} {start} {end} {text}" if known else None,
        )


def _by_voice(result: Result) -> Iterator[Result]:
    """A word whose voice is undecided stays with the words before it."""
    voice = next((w.speaker for w in result.words if w.speaker not in _UNDECIDED), None)
    voiced = [
        HeardWord(w.text, w.start, w.end, voice := voice if w.speaker in _UNDECIDED else w.speaker)
        for w in result.words
    ]
    for _, run in groupby(voiced, lambda word: word.speaker):
        words = list(run)
        yield msgspec.structs.replace(
            result, text=_joined(words), words=words, start=None, end=None
        )


def _speaker(leg: str | None, channel: Speaker, voice: Speaker, voices: int) -> Speaker:
    if leg is not None:
        return f"{leg}:{voice}" if voices > 1 else leg
    if voice is None:
        return channel
    # Each channel numbers its voices afresh.
    return voice if channel in (None, 0, "ch_0") else f"{channel}:{voice}"


def turns_of(channels: Iterable[tuple[Speaker, Sequence[Heard]]]) -> list[Result]:
    """Cut the words of a whole recording at pauses and changes of voice, and merge the channels."""
    results = []
    for channel, words in channels:
        runs: list[list[Heard]] = []
        for word in words:
            if not runs or _parted(runs[-1][-1], word) or len(runs[-1]) >= _LONGEST_TURN_WORDS:
                runs.append([])
            runs[-1].append(word)
        results += [
            Result(_joined(run), start=run[0].start, words=run, channel=channel) for run in runs
        ]
    return in_time_order(results)


def in_time_order(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: result.start or 0)


def _parted(before: Heard, word: Heard) -> bool:
    timed = before.end is not None and word.start is not None
    return before.speaker != word.speaker or (
        timed and (word.start or 0) - (before.end or 0) > _PAUSE_SECONDS
    )


def _joined(words: Sequence[Heard]) -> str:
    return " ".join(word.text.strip() for word in words)


def check_held(held: Held) -> None:
    if sum(len(stream) + len(kept) + 8 for stream, kept in held.items()) > MAX_HELD_BYTES:
        raise BadInputError(
            f"the unfinished utterances are past the limit of {MAX_HELD_BYTES:,} bytes",
            "too_large",
        )
