"""The Python API: tagging in the caller's own process, with no broker."""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from stream_tagger.bundle import DEFAULT_MODEL
from stream_tagger.engine import Engine, Entry
from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.formats import EVENTS, Message, load_format
from stream_tagger.intake import conversation_of, end, repeats_the_end, take_in
from stream_tagger.labels import Label
from stream_tagger.state import State

DEFAULT_CONVERSATION = "default"
DEFAULT_IDLE_SECONDS = 1800.0
_ENTRIES_A_BATCH = 2048
_REMEMBERED_ENDINGS = 10_000
_FIELDS = frozenset(Utterance.__struct_fields__)

EventLike = Utterance | Mapping[str, Any] | str


class Incoming(msgspec.Struct, gc=False):
    """A decoded message, with the conversation and speaker to assume if it names none."""

    message: Message
    conversation_id: str = DEFAULT_CONVERSATION
    speaker: str | None = None


class Tagger:
    """Labels utterances and keeps each conversation's state. Threads may share one.

    `model` is a bundled model's name or a bundle folder. With `split=False` each event is one
    act. `format` names what `tag_message` reads. A conversation that is idle for `idle_seconds`,
    as `clock` tells them, is forgotten.

    Raises `BundleError` if the model is missing or damaged.
    """

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        split: bool = True,
        format: str = "json",
        idle_seconds: float = DEFAULT_IDLE_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._engine = Engine(model, split)
        self._format = load_format(format)
        self._idle_ms = idle_seconds * 1000
        self._clock = clock
        self._states: OrderedDict[str, State] = OrderedDict()
        self._ended: OrderedDict[str, State] = OrderedDict()
        self._records = 0
        self._lock = threading.Lock()

    @property
    def model_id(self) -> str:
        return self._engine.model_id

    @property
    def conversations(self) -> list[str]:
        """The ids of the conversations whose state is held."""
        with self._lock:
            return list(self._states)

    @property
    def skipped(self) -> Counter[str]:
        """How many events got no label for being `empty` or a `repeat`."""
        return +self._engine.counts

    def tag(self, event: EventLike, **fields: Any) -> Label | None:
        """Label one event, given as text with any fields of `Utterance`, or whole.

        Gives None for an event that is empty, a repeat, context only, or only ends the call.
        Raises `BadInputError`, and changes nothing, for an event that is malformed or too large.
        """
        labels = self.process([Incoming(checked_event(event, fields))])
        return labels[-1] if labels else None

    def tag_many(self, events: Iterable[EventLike]) -> list[Label]:
        """Label events of any conversations, in order.

        Raises `BadInputError` if one is refused, and then none is applied.
        """
        return self.process([Incoming(checked_event(event, {})) for event in events])

    def tag_message(
        self,
        message: bytes | str | Mapping[str, Any],
        conversation_id: str = DEFAULT_CONVERSATION,
        speaker: str | None = None,
    ) -> list[Label]:
        """Label one message just as the recogniser named by `format` sent it.

        `conversation_id` and `speaker` are used where the message names none. Raises
        `BadInputError` for a message that the format cannot read.
        """
        if isinstance(message, Mapping):
            message = msgspec.json.encode(message)
        payload = message.encode(errors="surrogatepass") if isinstance(message, str) else message
        return self.process([Incoming(self._format.decode(payload), conversation_id, speaker)])

    def end(self, *conversation_ids: str) -> list[Label]:
        """Free the conversations' states, and label any words that the format still held."""
        ends = (
            Utterance(conversation_id=id_, end_of_conversation=True) for id_ in conversation_ids
        )
        return self.tag_many(ends)

    def process(
        self,
        messages: Iterable[Incoming],
        refused: Callable[[int, BadInputError], None] | None = None,
    ) -> list[Label]:
        """Label decoded messages, in order.

        `refused` hears of a message that cannot be applied, by its index; without it, that raises.
        """
        labels: list[Label] = []
        entries: list[Entry] = []
        with self._lock:
            now = int(self._clock() * 1000)
            self._forget_idle(entries, now)
            for index, incoming in enumerate(messages):
                try:
                    self._take(entries, incoming, now)
                except BadInputError as error:
                    if refused is None:
                        raise
                    refused(index, error)
                if len(entries) >= _ENTRIES_A_BATCH:
                    labels += self._engine.label(entries)
                    entries = []
            return labels + self._engine.label(entries)

    def _take(self, entries: list[Entry], incoming: Incoming, now: int) -> None:
        message, speaker = incoming.message, incoming.speaker
        conversation = conversation_of(message, incoming.conversation_id)
        state = self._states.get(conversation)
        if state is None:
            ended = self._ended.get(conversation)
            if ended and repeats_the_end(message, ended, speaker):
                self._engine.counts["repeat"] += 1
                return
            self._ended.pop(conversation, None)
            state = self._states[conversation] = State()
        self._states.move_to_end(conversation)
        state.last_seen = now
        self._records += 1
        take_in(entries, message, self._format, state, conversation, str(self._records), speaker)
        if state.ended:
            del self._states[conversation]
            if state.ending:
                self._ended[conversation] = state.remnant()
            if len(self._ended) > _REMEMBERED_ENDINGS:
                self._ended.popitem(last=False)

    def _forget_idle(self, entries: list[Entry], now: int) -> None:
        while self._states:
            conversation, state = next(iter(self._states.items()))
            if now - state.last_seen <= self._idle_ms:
                return
            self._records += 1
            end(
                entries,
                self._format,
                self._states.pop(conversation),
                conversation,
                str(self._records),
            )


def checked_event(event: EventLike, fields: dict[str, Any]) -> Utterance:
    """Go through the wire form, so that Python callers get the checks that producers do."""
    if fields and not _FIELDS.issuperset(fields):
        raise TypeError(f"an event has no field {min(fields.keys() - _FIELDS)!r}")
    whole: object = event
    if isinstance(event, str):
        whole = {"text": event, **fields}
    elif type(event) is dict or isinstance(event, Mapping):  # the first test is much the quicker
        whole = {**event, **fields}
    elif fields:
        whole = msgspec.structs.replace(event, **fields)
    try:
        return EVENTS.decode(msgspec.json.encode(whole))  # type: ignore[return-value]
    except BadInputError:
        raise
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInputError(
            f"the event cannot be written as JSON ({type(error).__name__})"
        ) from None
