"""What the recognisers' messages have in common."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Annotated, Any, Protocol

import msgspec
from msgspec import field

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.turns import Speaker

Held = dict[str, bytes]
"""What a format keeps between the messages of one conversation, for each audio stream."""
Integer = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
"""JSON allows larger ones than a state can store."""

MAX_HELD_BYTES = 200_000
PAUSE_SECONDS = 1.0
"""A longer silence ends an utterance, where the recogniser does not mark the end itself."""
_UNDECIDED = frozenset((None, "", "?", "UNKNOWN", "Unknown", "unknown", "UU", "PENDING"))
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
    role: str | None = None
    """Who spoke, where one stream carries both a bot and its caller. It outranks the header."""
    repeatable: bool = True
    """False where equal times and words can be a new utterance."""
    unique_id: bool = False
    """True where the id never restarts, so that a repeat is known without times."""
    context_only: bool = False
    meta: Any = None


class VendorMessage(msgspec.Struct, gc=False, kw_only=True):
    """A message with nothing to label, and the base of those that have something."""

    # These mark one of our own events among a recogniser's messages.
    context_only: bool | None = None
    context_only_camel: bool | None = field(default=None, name="contextOnly")
    end_of_conversation: bool | None = None
    end_of_conversation_camel: bool | None = field(default=None, name="endOfConversation")

    def has_event_flag(self, raised: bool = False) -> bool:
        """Whether any of those fields is present or, with `raised`, true."""
        flags = (
            self.context_only,
            self.context_only_camel,
            self.end_of_conversation,
            self.end_of_conversation_camel,
        )
        return any(flags) if raised else flags != (None, None, None, None)

    @property
    def conversation_id(self) -> str | None:
        return None

    @property
    def failure(self) -> str | None:
        """Why a transcript that this message should hold is missing. It is then refused."""
        return None

    @property
    def connection_error(self) -> str | None:
        """What went wrong, in a control message that reports an error of a live connection."""
        return None

    def results(self, held: Held, leg: str | None) -> Iterable[Result]:
        """`leg` is the speaker that the producer named for this audio stream, if any."""
        return ()

    def utterances(self, held: Held, leg: str | None) -> Iterator[Utterance]:
        """Give the message's events, and update `held` with what later messages need."""
        leg = leg or None
        for result in self.results(held, leg):
            yield from utterances_of(result, leg)


def utterances_of(result: Result, leg: str | None) -> Iterator[Utterance]:
    """Give one event for each voice in the result."""
    voices = {word.speaker for word in result.words} - _UNDECIDED
    parts = list(_by_voice(result)) if len(voices) > 1 else [result]
    for number, part in enumerate(parts):
        text, words, start, end = part.text.strip(), part.words, part.start, part.end
        voice = next(iter(voices)) if len(voices) == 1 else part.speaker
        if words:
            start = words[0].start if start is None else start
            end = words[-1].end if end is None else end
        id_ = None if part.id == "" else part.id
        known = (part.unique_id and id_ is not None) or (part.repeatable and end is not None)
        yield Recognised(
            text=text,
            speaker=part.role or _speaker(leg, part.channel, voice, len(parts)),
            final=part.final,
            utterance_id=f"{id_}.{number}" if number and id_ is not None else id_,
            start=start,
            end=end,
            context_only=part.context_only,
            meta=part.meta,
            fingerprint=f"{id_} {number} {start} {end} {text}" if known and part.final else None,
        )


def _by_voice(result: Result) -> Iterator[Result]:
    for voice, run in groupby(_decided(result.words), lambda word: word.speaker):
        words = list(run)
        yield msgspec.structs.replace(
            result, text=_joined(words), words=words, speaker=voice, start=None, end=None
        )


def _decided(words: Sequence[Heard]) -> list[HeardWord]:
    """A word whose voice is undecided stays with the words before it."""
    voice = next((w.speaker for w in words if w.speaker not in _UNDECIDED), None)
    return [
        HeardWord(w.text, w.start, w.end, voice := voice if w.speaker in _UNDECIDED else w.speaker)
        for w in words
    ]


def _speaker(leg: str | None, channel: Speaker, voice: Speaker, voices: int) -> Speaker:
    if leg is not None:
        return f"{leg}:{voice}" if voices > 1 else leg
    if voice in _UNDECIDED:
        return None if channel == "" else channel
    # Each channel numbers its voices afresh.
    return voice if channel in (None, "", 0, "ch_0") else f"{channel}:{voice}"


def turns_of(channel: Speaker, words: Iterable[Heard]) -> list[Result]:
    """Cut the words of one channel of a whole recording at pauses and changes of voice."""
    runs: list[list[Heard]] = []
    for word in words:
        if not runs or parted(runs[-1][-1], word) or len(runs[-1]) >= _LONGEST_TURN_WORDS:
            runs.append([])
        runs[-1].append(word)
    return [Result(_joined(run), start=run[0].start, words=run, channel=channel) for run in runs]


def whole_recording(results: Iterable[Result]) -> list[Result]:
    """Merge a recording's channels in time order. A sole channel says nothing of who speaks."""
    merged = list(results)
    if len({result.channel for result in merged}) == 1:
        for result in merged:
            result.channel = None
    if all(result.start is not None for result in merged):
        merged.sort(key=lambda result: result.start or 0)
    elif all(result.end is not None for result in merged):
        merged.sort(key=lambda result: result.end or 0)
    return merged


def parted(before: Heard, word: Heard) -> bool:
    """Whether a pause or a change of voice lies between two words."""
    if before.speaker != word.speaker and _UNDECIDED.isdisjoint((before.speaker, word.speaker)):
        return True
    return (
        before.end is not None
        and word.start is not None
        and word.start - before.end > PAUSE_SECONDS
    )


def from_milliseconds(time: float | None) -> float | None:
    return None if time is None else time / 1000


def _joined(words: Sequence[Heard]) -> str:
    return " ".join(word.text.strip() for word in words)


def check_held(held: Held) -> None:
    """Raise `BadInputError` if a conversation holds more than its state may store."""
    if sum(len(stream) + len(kept) + 8 for stream, kept in held.items()) > MAX_HELD_BYTES:
        raise BadInputError(
            f"the unfinished utterances are past the limit of {MAX_HELD_BYTES:,} bytes",
            "too_large",
        )
