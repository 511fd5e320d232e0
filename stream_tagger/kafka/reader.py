"""Reading whole topics while they grow, or are deleted and made again."""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from stream_tagger.errors import BrokerError
from stream_tagger.kafka.connection import Connection
from stream_tagger.kafka.lifecycle import accept_any_header_name, started

_LOOK_BACK = 20_000
"""To know repeats, a resumed group member reads this many records before each offset."""
_COMMIT_SECONDS = 0.5
_CHECK_SECONDS = 2.0
_REQUEST_SECONDS = 5
_START_SECONDS = 60
_RECORDS_A_FETCH = 200


class _FirstRecord(NamedTuple):
    """A partition's oldest record. Retention moves it forwards; only a new topic moves it back."""

    offset: int
    timestamp: int | None

    def replaces(self, earlier: "_FirstRecord") -> bool:
        if self.offset == earlier.offset:
            return earlier.timestamp not in (None, self.timestamp)
        return self.offset < earlier.offset


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    """Gives each partition's records in order. Cancelling `fill` loses nothing."""

    def __init__(self, consumer: AIOKafkaConsumer, topics: Sequence[str], in_group: bool) -> None:
        self._consumer = consumer
        self._topics = topics
        self._in_group = in_group
        self._assigned = asyncio.Event()
        self._waiting: deque[ConsumerRecord] = deque()
        self._in_hand: tuple[TopicPartition, int] | None = None
        self._start: dict[TopicPartition, int] = {}
        """Where to begin a partition that has no stored offset; otherwise at its beginning."""
        self._fetched: dict[TopicPartition, int] = {}
        self._handled: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._first: dict[TopicPartition, _FirstRecord] = {}

    def take(self) -> tuple[ConsumerRecord, bool] | None:
        """Mark the last record as handled, and give the next that is already fetched.

        With the record comes False if the group handled it before this member resumed.
        """
        if self._in_hand:
            part, offset = self._in_hand
            self._handled[part], self._in_hand = offset + 1, None
        if not self._waiting:
            return None
        record = self._waiting.popleft()
        part = TopicPartition(record.topic, record.partition)
        is_new = record.offset >= self._handled.get(part, 0)
        if is_new:
            self._in_hand = part, record.offset
        return record, is_new

    async def fill(self) -> None:
        """Wait a while for records. Call it only when `take` has none."""
        await asyncio.sleep(0)  # with a backlog, nothing below would let other tasks run
        await self._assigned.wait()
        try:
            fetched = await self._consumer.getmany(timeout_ms=1000, max_records=_RECORDS_A_FETCH)
        except KafkaError as error:
            raise BrokerError(f"cannot read {self._topics[-1]}: {error!r}") from None
        if not self._assigned.is_set():
            return  # the new assignment seeks back over these
        for part, records in fetched.items():
            oldest = records[0]
            if oldest.offset < self._fetched.get(part, 0):  # the consumer found a shorter log
                self._forget(part)
            if self._first.setdefault(part, _FirstRecord(0, None)) == (oldest.offset, None):
                self._first[part] = _FirstRecord(oldest.offset, oldest.timestamp)
            self._fetched[part] = records[-1].offset + 1
        if len(self._topics) == 1:
            for records in fetched.values():
                self._waiting += records
        else:
            parts = sorted(fetched, key=lambda part: self._topics.index(part.topic))
            self._waiting += heapq.merge(*map(fetched.get, parts), key=lambda r: r.timestamp)

    async def begin(self, seconds_back: float) -> None:
        if missing := set(self._topics) - await self._consumer.topics():
            raise BrokerError(
                f"there is no topic {min(missing)}: start `stream-tagger serve` first"
            )
        # This makes the consumer follow the topics' metadata.
        self._consumer.assign([TopicPartition(topic, 0) for topic in self._topics])
        while not all(map(self._consumer.partitions_for_topic, self._topics)):
            await asyncio.sleep(0.01)
        parts = self._partitions()
        ends = await self._consumer.end_offsets(parts)
        self._first = {part: _FirstRecord(end, None) for part, end in ends.items()}
        self._first |= await self._first_records(parts)
        self._start = ends
        if seconds_back:
            since = int(max(time.time() - seconds_back, 0) * 1000)
            found = await self._consumer.offsets_for_times(dict.fromkeys(parts, since))
            self._start |= {part: at.offset for part, at in found.items() if at}
        if not self._in_group:
            self._assign(parts)
            return
        for part in parts:
            if part in self._start and await self._consumer.committed(part) is not None:
                # The group has read this topic before, so a partition with no offset is new.
                self._start = {p: at for p, at in self._start.items() if p.topic != part.topic}
        self._consumer.unsubscribe()
        self._consumer.subscribe(self._topics, listener=self)
        await self._assigned.wait()
        await self.commit()

    def _partitions(self) -> list[TopicPartition]:
        return [
            TopicPartition(topic, number)
            for topic in self._topics
            for number in self._consumer.partitions_for_topic(topic) or ()
        ]

    def _assign(self, parts: list[TopicPartition]) -> None:
        self._consumer.assign(parts)
        for part in parts:
            offset = self._fetched.setdefault(part, self._start.get(part, 0))
            self._consumer.seek(part, offset)
        self._assigned.set()

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        self._assigned.clear()
        self._waiting.clear()
        self._in_hand = None
        if revoked:  # a topic that is made again causes a rebalance, and voids the offsets
            await self._rewind_replaced()
        await self.commit()

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._fetched, self._handled, self._committed = {}, {}, {}
        try:
            offsets = {part: await self._consumer.committed(part) for part in assigned}
            # No wait may come between the seeks and the event, or `fill` would drop records.
            for part, stored in offsets.items():
                self._handled[part] = self._start.get(part, 0) if stored is None else stored
                look_back = 0 if stored is None else _LOOK_BACK
                oldest = min(self._first.get(part, _FirstRecord(0, None)).offset, stored or 0)
                self._fetched[part] = max(self._handled[part] - look_back, oldest)
                self._consumer.seek(part, self._fetched[part])
        finally:
            self._assigned.set()
        await self.commit()

    async def commit(self) -> None:
        """Store the group's offsets, up to the record in hand."""
        # A commit for a partition that is gone would be retried until it timed out.
        handled = {p: self._handled[p] for p in self._partitions() if p in self._handled}
        if self._in_group and handled and handled != self._committed:
            # After a rebalance the partition's new owner carries on from the commit before.
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(_REQUEST_SECONDS):
                    await self._consumer.commit(handled)
                self._committed = handled

    async def keep_committing(self) -> None:
        while self._in_group:
            await asyncio.sleep(_COMMIT_SECONDS)
            if self._assigned.is_set():
                await self.commit()

    async def keep_checking(self) -> None:
        """Take up new partitions, and start again on those of a topic that was made again."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            parts = self._partitions()
            if {part.topic for part in parts} != set(self._topics):
                continue
            if not self._in_group and set(parts) != self._consumer.assignment():
                self._assign(parts)
            await self._rewind_replaced()

    async def _rewind_replaced(self) -> None:
        with suppress(KafkaError, TimeoutError):  # the broker is away; the next check tries again
            async with asyncio.timeout(_REQUEST_SECONDS):
                found = await self._first_records(self._partitions())
            for part, first in found.items():
                if first.replaces(self._first.get(part, first)):
                    self._forget(part)
                    if part in self._consumer.assignment():
                        self._consumer.seek(part, 0)
                self._first[part] = first

    async def _first_records(
        self, parts: list[TopicPartition]
    ) -> dict[TopicPartition, _FirstRecord]:
        found = await self._consumer.offsets_for_times(dict.fromkeys(parts, 0))
        return {part: _FirstRecord(at.offset, at.timestamp) for part, at in found.items() if at}

    def _forget(self, part: TopicPartition) -> None:
        """Drop what is known of a partition's offsets, now that they have started again."""
        for known in (self._start, self._fetched, self._first):
            known.pop(part, None)
        if part in self._handled:
            self._handled[part] = 0
        if self._in_hand and self._in_hand[0] == part:
            self._in_hand = None
        self._waiting = deque(r for r in self._waiting if (r.topic, r.partition) != part)


@asynccontextmanager
async def reading(
    connection: Connection,
    topics: Sequence[str],
    *,
    group: str | None = None,
    seconds_back: float = 0,
) -> AsyncIterator[Reader]:
    """Read `topics` from now on, or from `seconds_back`, or from where `group` left off.

    Records of several topics are merged by timestamp within a fetch; the first topic wins a tie.
    """
    accept_any_header_name()
    consumer = AIOKafkaConsumer(
        **connection.client_options(),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        metadata_max_age_ms=int(_CHECK_SECONDS * 1000),
        heartbeat_interval_ms=1000,
    )
    reader = Reader(consumer, topics, in_group=group is not None)
    async with started(consumer, connection):
        try:
            async with asyncio.timeout(_START_SECONDS):
                await reader.begin(seconds_back)
        except (KafkaError, TimeoutError) as error:
            raise BrokerError(f"cannot read {topics[-1]}: {error!r}") from None
        tasks = [
            asyncio.create_task(job) for job in (reader.keep_committing(), reader.keep_checking())
        ]
        try:
            yield reader
        finally:
            for task in tasks:
                task.cancel()
            await reader.commit()
