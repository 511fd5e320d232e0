"""One partition's conversation states, in memory, and what the changelog still has to be told.

Each owner of the partition writes a conversation under a key of its own. A paused former owner
therefore cannot make compaction throw away a newer state, and recovery takes the newest of all.
"""

import secrets
from collections import OrderedDict
from typing import NamedTuple

from stream_tagger.state import Position, State, decode_state, encode_state


class Stored(NamedTuple):
    value: bytes
    touched: int
    """The partition's clock when the conversation last had a record."""
    other_owners: tuple[bytes, ...] = ()
    """Earlier owners whose keys for the conversation are still in the changelog."""


class Tombstone(NamedTuple):
    conversation: str
    owner: bytes
    ended_at: Position | None = None
    """Where the conversation ended. Without it, only this owner's copy is deleted."""


class Changes(NamedTuple):
    states: dict[str, Stored]
    tombstones: list[Tombstone]
    """These may be written only after the commit."""


class Table:
    def __init__(self) -> None:
        self.owner = secrets.token_hex(4).encode()
        self._stored: OrderedDict[str, Stored] = OrderedDict()
        self._ended: dict[str, Position] = {}
        self._changes = Changes({}, [])

    def __len__(self) -> int:
        return len(self._stored) - len(self._ended)

    def get(self, conversation: str) -> State | None:
        stored = self._stored.get(conversation)
        return stored and decode_state(stored.value)

    def put(self, conversation: str, state: State, clock: int) -> None:
        if state.ended:
            # Until the commit passes the end, a replay has to know what to skip.
            state = State(position=state.position, ended=True, last_seen=state.last_seen)
            self._ended[conversation] = state.position
        else:
            self._ended.pop(conversation, None)
        if (old := self._stored.pop(conversation, None)) and old.other_owners:
            self.discard(conversation, old.other_owners)
        self._stored[conversation] = self._changes.states[conversation] = Stored(
            encode_state(state), clock
        )

    def restore(self, conversation: str, stored: Stored, ended_at: Position | None) -> None:
        """Take a state from the changelog. The least recently touched must come first."""
        self._stored[conversation] = stored
        if ended_at is not None:
            self._ended[conversation] = ended_at

    def discard(self, conversation: str, owners: tuple[bytes, ...]) -> None:
        self._changes.tombstones.extend(Tombstone(conversation, owner) for owner in owners)

    def latest_touch(self) -> int:
        return next(reversed(self._stored.values())).touched if self._stored else 0

    def untouched_since(self, clock: int, most: int) -> list[str]:
        idle: list[str] = []
        for conversation, stored in self._stored.items():
            if stored.touched >= clock or len(idle) == most:
                break
            if conversation not in self._ended:
                idle.append(conversation)
        return idle

    def take_changes(self, position: Position) -> Changes:
        """Give the changes for a checkpoint at `position`, and drop what has ended by then."""
        for conversation in [name for name, end in self._ended.items() if end <= position]:
            self._changes.tombstones.append(
                Tombstone(conversation, self.owner, self._ended.pop(conversation))
            )
            self.discard(conversation, self._stored.pop(conversation).other_owners)
        changes, self._changes = self._changes, Changes({}, [])
        return changes
