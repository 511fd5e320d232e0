"""One partition's conversation states, in memory, and what the changelog still has to be told."""

import secrets
from collections import deque
from itertools import islice, takewhile
from typing import NamedTuple

import msgspec

from stream_tagger.state import Position, State

PROGRESS = ""
"""Progress is stored under this name, which no conversation can have."""
REMEMBERED_ENDS = 10_000
_GRACE_SECONDS = 60

Marks = dict[int, tuple[int, int]]
"""For each input partition, the offset and latest timestamp of the records applied from it."""


class Progress(msgspec.Struct, array_like=True):
    """What a partition as a whole has applied, up to `position`."""

    position: Position = (-1, -1)
    topic_ids: tuple[str, str] = ("", "")
    """Those of the inbox and the input."""
    bases: tuple[int, int] = (0, 0)
    """Added to their offsets, so that positions still rise after a topic is made again."""
    marks: dict[str, Marks] = {}
    """By source, which tells an input topic from an earlier one of its name."""
    short_ids_before: dict[int, int] = {}
    """Input offsets up to which the first release may have sent labels, with its form of id."""

    def position_of(self, next_inbox: int, next_input: int | None) -> Position:
        """`next_input` is None unless the input is applied directly."""
        last_input = -1 if next_input is None else self.bases[1] + next_input - 1
        return self.bases[0] + next_inbox, last_input


class Changes(NamedTuple):
    number: int
    owner: str
    position: Position
    states: dict[str, State]
    progress: list[bytes]
    """As last committed and as it is now, since this commit may fail. Empty if unchanged."""
    deleted: set[str]
    """Conversations that were forgotten. These may be written only after the commit."""
    superseded: list[bytes]
    """Keys of former owners, which may be deleted only after the commit."""


class Partition:
    """A state is never changed once it is put, so a checkpoint can write it at leisure."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.owner = secrets.token_hex(4)
        self.progress = Progress()
        self.live: dict[str, State] = {}
        """The least recently touched come first, here and in `ended`."""
        self.ended: dict[str, State] = {}
        self.former_keys: dict[str, tuple[bytes, ...]] = {}
        self.superseded: list[bytes] = []
        self.recovered_up_to: Position = (-1, -1)
        self.records_an_offset = 1
        self.clock = 0
        """Milliseconds that pass as real ones do, or in a backlog as the records' timestamps do."""
        self._newest, self._in_backlog = 0, True
        self._past_clocks: deque[int] = deque()
        self._changed: dict[str, State] = {}
        self._deleted: set[str] = set()
        self._stored_progress = b""

    def get(self, conversation: str) -> State | None:
        return self.live.get(conversation) or self.ended.get(conversation)

    def put(self, conversation: str, state: State) -> None:
        self._take_out(conversation)
        self._deleted.discard(conversation)
        state = state.remnant() if state.ended else state
        state.touched = self.clock
        (self.ended if state.ended else self.live)[conversation] = state
        self._changed[conversation] = state

    def delete(self, conversation: str) -> None:
        self._take_out(conversation)
        self._deleted.add(conversation)

    def _take_out(self, conversation: str) -> None:
        _ = self.live.pop(conversation, None) or self.ended.pop(conversation, None)
        if conversation in self.former_keys:
            self.superseded += self.former_keys.pop(conversation)

    def see(self, timestamp: int) -> None:
        if timestamp > self._newest:
            self.clock += timestamp - self._newest if self._newest and self._in_backlog else 0
            self._newest = timestamp

    def tick(self, seconds: float, in_backlog: bool, idle_ms: int) -> int:
        """Call about once a second. Gives the clock before which a conversation counts as idle.

        That lags, so that a record that is still on its way finds the state that it would have.
        """
        self._in_backlog = in_backlog
        self.clock += 0 if in_backlog else int(seconds * 1000)
        self._past_clocks.append(self.clock)
        if len(self._past_clocks) <= min(idle_ms / 1000, _GRACE_SECONDS):
            return -1
        return self._past_clocks.popleft() - idle_ms

    def untouched_since(self, clock: int, most: int) -> list[str]:
        return [
            conversation
            for states in (self.live, self.ended)
            for conversation, _ in islice(
                takewhile(lambda item: item[1].touched < clock, states.items()), most
            )
        ]

    def take_changes(self, position: Position) -> Changes:
        """Give the changes for a checkpoint at `position`."""
        for name, state in list(
            islice(self.ended.items(), max(len(self.ended) - REMEMBERED_ENDS, 0))
        ):
            if state.position <= position:
                self.delete(name)
        self.progress.position = position
        before, now = self._stored_progress, msgspec.msgpack.encode(self.progress)
        changes = Changes(
            number=self.number,
            owner=self.owner,
            position=position,
            states=self._changed,
            progress=[] if now == before else [before or now, now],
            deleted=self._deleted,
            superseded=[*self.superseded, *self.former_keys.pop(PROGRESS, ())],
        )
        self._stored_progress, self._changed, self._deleted, self.superseded = now, {}, set(), []
        return changes
