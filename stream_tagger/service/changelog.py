"""Writing tables to the compacted changelog topic, and reading them back."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition

from stream_tagger.errors import NewerStateError, StateError
from stream_tagger.kafka.connection import Connection
from stream_tagger.kafka.lifecycle import started
from stream_tagger.service.metrics import Metrics
from stream_tagger.service.outbox import Outbox
from stream_tagger.service.table import Stored, Table, Tombstone
from stream_tagger.service.topics import Topic
from stream_tagger.state import Position, decode_state

logger = logging.getLogger(__name__)

_ENDED_AT = "ended-at"
_RECORDS_A_TURN = 200
"""Labels get the event loop back after this many records are written."""
_decode_position = msgspec.msgpack.Decoder(Position).decode


def _key(conversation: str, owner: bytes) -> bytes:
    return b"%b/%b" % (conversation.encode(), owner)


class _Copy(NamedTuple):
    """What one owner last wrote of one conversation."""

    position: Position
    ended: bool
    touched: int
    value: bytes


class Changelog:
    def __init__(
        self, producer: AIOKafkaProducer, name: str, topic: Topic, metrics: Metrics
    ) -> None:
        self._producer = producer
        self._name = name
        self._metrics = metrics
        self._outbox = Outbox(producer, {name: topic})
        self._added = 0

    async def write_states(self, partition: int, owner: bytes, states: dict[str, Stored]) -> None:
        for conversation, stored in states.items():
            self._outbox.add(
                self._name, partition, _key(conversation, owner), stored.value, stored.touched
            )
            await self._give_way()

    async def write_tombstones(self, partition: int, tombstones: list[Tombstone]) -> None:
        for conversation, owner, ended_at in tombstones:
            headers = [(_ENDED_AT, msgspec.msgpack.encode(ended_at))] if ended_at else []
            self._outbox.add(
                self._name, partition, _key(conversation, owner), None, headers=headers
            )
            await self._give_way()

    async def _give_way(self) -> None:
        self._added += 1
        if self._added % _RECORDS_A_TURN == 0:
            await asyncio.sleep(0)

    async def deliver(self) -> None:
        await self._outbox.deliver()

    async def recover(
        self, connection: Connection, tables: dict[int, Table], progress: Callable[[], None]
    ) -> None:
        """Fill the tables. Raises `NewerStateError` sooner than lose a later release's state."""
        # Reading up to a marker of our own cannot hang on offsets that compaction has removed.
        markers = {
            TopicPartition(self._name, number): await self._producer.send(
                self._name, None, _key("", table.owner), number
            )
            for number, table in tables.items()
        }
        ends = {part: (await marker).offset for part, marker in markers.items()}
        readers = {part: _Reader(self._metrics) for part in ends}
        consumer = AIOKafkaConsumer(
            **connection.client_options(),
            auto_offset_reset="earliest",
            fetch_max_wait_ms=20,
            fetch_max_bytes=8 * 2**20,
        )
        async with started(consumer, connection):
            consumer.assign(list(ends))
            while readers:
                for part, records in (
                    await consumer.getmany(timeout_ms=1000, max_records=5000)
                ).items():
                    progress()
                    for record in records:
                        readers[part].read(record)
                    if records[-1].offset >= ends[part]:
                        consumer.pause(part)
                        readers.pop(part).fill(tables[part.partition])
                await asyncio.sleep(0)  # heartbeats share this loop


class _Reader:
    """Folds one partition of the changelog into the newest state of each conversation."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._copies: dict[bytes, _Copy] = {}
        self._ended_at: dict[bytes, Position] = {}
        self._damaged: dict[bytes, str] = {}

    def read(self, record: ConsumerRecord) -> None:
        key = record.key or b""
        self._copies.pop(key, None)
        self._damaged.pop(key, None)
        try:
            if record.value is not None:
                state = decode_state(record.value)
                self._copies[key] = _Copy(
                    state.position, state.ended, record.timestamp, record.value
                )
            elif ended_at := dict(record.headers).get(_ENDED_AT):
                conversation, position = key.rpartition(b"/")[0], _decode_position(ended_at)
                self._ended_at[conversation] = max(
                    position, self._ended_at.get(conversation, position)
                )
        except (StateError, ValueError) as error:
            place = f"{record.topic} partition {record.partition} offset {record.offset}"
            problem = f"the state at {place} is refused: {error}"
            if isinstance(error, NewerStateError):
                raise NewerStateError(problem) from None
            self._damaged[key] = problem

    def fill(self, table: Table) -> None:
        for key, problem in self._damaged.items():
            logger.error("%s; its conversation goes on without it", problem)
            self._metrics.damaged_states += 1
            name, _, owner = key.rpartition(b"/")
            table.discard(name.decode(errors="replace"), (owner,))

        owners: defaultdict[bytes, tuple[bytes, ...]] = defaultdict(tuple)
        newest: dict[bytes, _Copy] = {}
        for key, copy in self._copies.items():
            name, _, owner = key.rpartition(b"/")
            owners[name] += (owner,)
            newest[name] = max(copy, newest.get(name, copy))
        for name, copy in sorted(newest.items(), key=lambda item: item[1].touched):
            conversation = name.decode(errors="replace")
            if name in self._ended_at and copy.position <= self._ended_at[name]:
                table.discard(conversation, owners[name])
            else:
                stored = Stored(copy.value, copy.touched, owners[name])
                table.restore(conversation, stored, copy.position if copy.ended else None)
