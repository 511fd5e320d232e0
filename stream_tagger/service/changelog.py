"""The records of the compacted changelog topic, and recovering a partition from them.

Each owner of a partition writes a conversation under a key of its own. A paused former owner
therefore cannot make compaction throw away a newer state, and recovery takes the newest of all.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from stream_tagger.errors import NewerStateError, StateError
from stream_tagger.kafka.outbox import NO_HEADERS, Headers
from stream_tagger.service.partition import PROGRESS, Changes, Partition, Progress
from stream_tagger.state import Position, State, decode_state, decode_stored, encode_state

logger = logging.getLogger(__name__)

_ENDED_AT = "ended-at"
_PROGRESS_VERSION = 2
"""The first release reads every record as a state, and stops at a version past 1."""
_OFFSETS_A_TOPIC = 2**40
_SOURCES_KEPT = 4
_decode_position = msgspec.msgpack.Decoder(Position).decode
_decode_progress = msgspec.msgpack.Decoder(tuple[int, list[Progress]]).decode


class ChangelogRecord(NamedTuple):
    key: bytes
    value: bytes | None
    headers: Headers = NO_HEADERS


def _key(conversation: str, owner: str) -> bytes:
    return f"{conversation}/{owner}".encode()


def states_of(changes: Changes) -> Iterator[ChangelogRecord]:
    for conversation, state in changes.states.items():
        yield ChangelogRecord(_key(conversation, changes.owner), encode_state(state))
    if changes.progress:
        value = encode_state((_PROGRESS_VERSION, list(map(msgspec.Raw, changes.progress))))
        yield ChangelogRecord(_key(PROGRESS, changes.owner), value)


def tombstones_of(changes: Changes) -> Iterator[ChangelogRecord]:
    ended_at = [(_ENDED_AT, encode_state(changes.position))]
    for conversation in changes.deleted:
        yield ChangelogRecord(_key(conversation, changes.owner), None, ended_at)
    for key in changes.superseded:
        yield ChangelogRecord(key, None)


class Recovery:
    """Folds one partition of the changelog into the newest state of each conversation."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.marker = _key(PROGRESS, partition.owner)
        """Written first, so that reading cannot hang on last offsets that compaction removed."""
        self.is_complete = False
        self._states: dict[bytes, State] = {}
        self._progress: dict[bytes, list[Progress]] = {}
        self._ended_at: dict[bytes, Position] = {}
        self._damaged: dict[bytes, str] = {}

    def read(self, records: list[ConsumerRecord]) -> None:
        """Raises `NewerStateError` sooner than lose a later release's state."""
        for record in records:
            key = record.key or b""
            name = key.rpartition(b"/")[0]
            (self._states if name else self._progress).pop(key, None)
            self._damaged.pop(key, None)
            try:
                if record.value is None:
                    self.is_complete |= key == self.marker
                    if ended_at := dict(record.headers).get(_ENDED_AT):
                        end = _decode_position(ended_at)
                        self._ended_at[name] = max(end, self._ended_at.get(name, end))
                elif name:
                    state = self._states[key] = decode_state(record.value)
                    state.touched = state.touched or record.timestamp
                else:
                    stored = decode_stored(record.value, _decode_progress, _PROGRESS_VERSION)
                    self._progress[key] = stored[1]
            except (StateError, ValueError) as error:
                place = f"{record.topic} partition {record.partition} offset {record.offset}"
                self._damaged[key] = f"the state at {place} is refused: {error}"
                if isinstance(error, NewerStateError):
                    raise NewerStateError(self._damaged[key]) from None

    def finish(self, topic_ids: tuple[str, str], next_inbox: int, next_input: int | None) -> int:
        """Fill the partition, given its committed offsets. Gives the count of damaged states."""
        partition, newest = self.partition, dict[str, State]()
        for key, problem in self._damaged.items():
            logger.error("%s; its conversation goes on without it", problem)
            partition.superseded.append(key)
        # Of two copies at one position, the one that has ended comes last and wins.
        for key, state in sorted(self._states.items(), key=lambda s: (s[1].position, s[1].ended)):
            name = key.rpartition(b"/")[0]
            if name in self._ended_at and state.position <= self._ended_at[name]:
                partition.superseded.append(key)
                continue
            newest[conversation := name.decode(errors="replace")] = state
            partition.former_keys[conversation] = (
                *partition.former_keys.get(conversation, ()),
                key,
            )
        for conversation, state in sorted(newest.items(), key=lambda item: item[1].touched):
            (partition.ended if state.ended else partition.live)[conversation] = state
        positions = [(-1, -1), *(state.position for state in newest.values())]
        partition.recovered_up_to = max(positions)[0], max(last for _, last in positions)
        partition.clock = max((state.touched for state in newest.values()), default=1)
        partition.former_keys[PROGRESS] = tuple(self._progress)
        partition.progress = self._committed_progress(topic_ids, next_inbox, next_input)
        return len(self._damaged)

    def _committed_progress(
        self, topic_ids: tuple[str, str], next_inbox: int, next_input: int | None
    ) -> Progress:
        """A replay needs the marks as they stood at the commit, not any that were stored later."""
        stored = [progress for copies in self._progress.values() for progress in copies]
        stored.sort(key=lambda progress: (progress.bases, progress.position))
        latest = stored[-1] if stored else Progress()
        inbox_base, input_base = (
            base + _OFFSETS_A_TOPIC * bool(old and new and old != new)
            for base, old, new in zip(latest.bases, latest.topic_ids, topic_ids, strict=True)
        )
        progress = Progress(topic_ids=topic_ids, bases=(inbox_base, input_base))
        committed = progress.position_of(next_inbox, next_input)
        # After an operator moved the offsets back there is none, and what was applied stays so.
        chosen = next((p for p in reversed(stored) if p.position <= committed), latest)
        progress.marks = dict(list(chosen.marks.items())[-_SOURCES_KEPT:])
        progress.short_ids_before = chosen.short_ids_before
        return progress
