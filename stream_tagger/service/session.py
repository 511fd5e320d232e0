"""One membership of the consumer group, from joining it until a stop or any failure.

After a failure nothing in memory is trusted: the worker starts a new session from the last commit.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from aiokafka import (
    AIOKafkaConsumer,
    AIOKafkaProducer,
    ConsumerRebalanceListener,
    ConsumerRecord,
    TopicPartition,
)
from aiokafka.admin import AIOKafkaAdminClient

from stream_tagger.engine import Engine
from stream_tagger.formats import Format
from stream_tagger.kafka.lifecycle import raise_group_error, started
from stream_tagger.service.agent import Agent
from stream_tagger.service.assignor import SameNumberAssignor
from stream_tagger.service.changelog import Changelog
from stream_tagger.service.metrics import Metrics, now_ms
from stream_tagger.service.outbox import Outbox
from stream_tagger.service.outputs import Outputs
from stream_tagger.service.ownership import Ownership
from stream_tagger.service.partition import Partition
from stream_tagger.service.processor import Processor
from stream_tagger.service.router import Router, in_time_order
from stream_tagger.service.settings import Settings
from stream_tagger.service.topics import prepare_topics

logger = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 1.0
_BATCH_RECORDS = 1024
_BATCH_BYTES = 1_000_000


@dataclass(frozen=True)
class Shared:
    """What outlives a session."""

    settings: Settings
    engine: Engine
    format: Format
    group_topics: dict[str, str]
    metrics: Metrics
    stopping: asyncio.Event


@asynccontextmanager
async def open_session(shared: Shared) -> AsyncIterator["Session"]:
    settings, connection = shared.settings, shared.settings.connection
    # A request that is lost as a broker goes down would otherwise hold labels up for 40 s.
    patience_ms = int(settings.session_seconds * 1000) + 2000
    options = connection.client_options() | {"request_timeout_ms": patience_ms}
    async with AsyncExitStack() as stack:
        admin = await stack.enter_async_context(started(AIOKafkaAdminClient(**options), connection))
        topics = await prepare_topics(admin, settings, shared.group_topics.values())
        # States have a producer of their own, so that labels never queue behind a checkpoint.
        for_labels, for_states = [
            await stack.enter_async_context(
                started(AIOKafkaProducer(**options, enable_idempotence=True), connection)
            )
            for _ in range(2)
        ]
        consumer = AIOKafkaConsumer(
            **options,
            group_id=settings.consumer_group,
            partition_assignment_strategy=[SameNumberAssignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=int(settings.session_seconds * 1000),
            rebalance_timeout_ms=30_000,
            heartbeat_interval_ms=500,
            metadata_max_age_ms=5000,
            max_partition_fetch_bytes=2**18,
            fetch_max_bytes=2**21,
            fetch_max_wait_ms=100,
        )
        await stack.enter_async_context(started(consumer, connection))
        outbox = Outbox(for_labels, topics)
        changelog = Changelog(
            for_states, settings.state_topic, topics[settings.state_topic], shared.metrics
        )
        owned = Ownership(
            settings, admin, consumer, outbox, changelog, shared.metrics.note_progress
        )
        stack.callback(owned.abandon)
        session = Session(shared, consumer, outbox, owned)
        async with session.agent.running():
            yield session


class Session(ConsumerRebalanceListener):  # type: ignore[misc]
    """All the work happens in `run`; the group's callbacks only signal to it."""

    def __init__(
        self, shared: Shared, consumer: AIOKafkaConsumer, outbox: Outbox, owned: Ownership
    ) -> None:
        self._shared = shared
        self._consumer = consumer
        self._outbox = outbox
        self._owned = owned
        outputs = Outputs(shared.settings, shared.group_topics, outbox, shared.metrics)
        self._router = Router(shared.settings, shared.format, owned.partitions, outbox, outputs)
        self._processor = Processor(
            shared.engine, shared.format, self._router, outputs, shared.settings.idle_ms
        )
        self.agent = Agent(self._processor, outbox)
        self._assignments: asyncio.Queue[set[TopicPartition]] = asyncio.Queue()
        self._released = asyncio.Event()
        self._released.set()
        self._revoking = False
        self._poll: asyncio.Timeout | None = None
        self._checkpoint_at = self._tend_at = 0.0

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._revoking = False
        self._released.clear()
        self._assignments.put_nowait(assigned)

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        self._revoking = True
        if self._poll:  # aiokafka would hold the poll until the rebalance is over
            self._poll.reschedule(0)
        await self._released.wait()

    async def run(self) -> None:
        """Return once the worker is stopping and all is checkpointed."""
        settings, metrics = self._shared.settings, self._shared.metrics
        self._consumer.subscribe([settings.topics.utterances, settings.inbox_topic], listener=self)
        try:
            while (assigned := await self._next_assignment()) is not None:
                began = time.monotonic()
                await self._owned.take_over(assigned, self._router.home_of)
                for partition in self._owned.partitions.values():
                    partition.last_stray = now_ms()
                metrics.partitions = self._owned.partitions
                metrics.ready = metrics.was_ready = True
                logger.info(
                    "ready",
                    extra={
                        "partitions": list(self._owned.partitions),
                        "conversations": metrics.live_conversations(),
                        "seconds": round(time.monotonic() - began, 2),
                    },
                )
                while not self._leaving:
                    await self._turn()
                metrics.ready = False
                await self._owned.checkpoint(
                    clean=all(
                        p.next_input >= p.direct_until for p in self._owned.partitions.values()
                    )
                )
                self._released.set()
        finally:
            metrics.partitions, metrics.ready = {}, False
            self._released.set()

    async def _next_assignment(self) -> set[TopicPartition] | None:
        while not self._shared.stopping.is_set():
            try:
                return await asyncio.wait_for(self._assignments.get(), 0.1)
            except TimeoutError:
                raise_group_error(self._consumer)
        return None

    @property
    def _leaving(self) -> bool:
        return self._revoking or self._shared.stopping.is_set()

    async def _turn(self) -> None:
        inputs = []
        for part, records in (await self._fetch()).items():
            if part.topic == self._shared.settings.inbox_topic:
                self._owned.partitions[part.partition].waiting += records
            else:
                inputs.append(records)
        await self._apply(inputs[0] if len(inputs) == 1 else in_time_order(inputs))
        await self._apply_inboxes()
        if time.monotonic() >= self._tend_at and not self._leaving:
            self._tend_at = time.monotonic() + _CHECKPOINT_SECONDS
            for partition in self._owned.partitions.values():
                await self._tend(partition)
            await self._commit_routes()
        self._checkpoint_if_due()

    async def _fetch(self) -> dict[TopicPartition, list[ConsumerRecord]]:
        try:
            async with asyncio.timeout(None) as self._poll:
                fetched: dict[TopicPartition, list[ConsumerRecord]] = await self._consumer.getmany(
                    timeout_ms=200
                )
                return fetched
        except TimeoutError:
            return {}
        finally:
            self._poll = None

    async def _apply(self, records: list[ConsumerRecord]) -> None:
        """What is left when the worker has to leave is fetched again by the next owner."""
        start = 0
        while start < len(records) and not self._leaving:
            batch = records[start : start + _BATCH_RECORDS]
            while len(batch) > 1 and sum(r.serialized_value_size for r in batch) > _BATCH_BYTES:
                del batch[len(batch) // 2 :]
            start += len(batch)
            await self.agent.process(batch)
            self._checkpoint_if_due()

    async def _apply_inboxes(self) -> None:
        partitions = self._owned.partitions.values()
        for partition in partitions:
            if partition.waiting and not partition.routed:
                partition.expect_strays(now_ms())
                self._consumer.pause(self._owned.inbox_of(partition.number))
        await self._commit_routes()
        records = []
        for partition in partitions:
            if partition.waiting and partition.routed:
                records += partition.waiting
                partition.waiting = []
                self._consumer.resume(self._owned.inbox_of(partition.number))
        await self._apply(records)

    async def _commit_routes(self) -> None:
        """No label may come from a partition's new log before the change of route is durable."""
        if any(p.routed != p.committed_routed for p in self._owned.partitions.values()):
            await self._owned.checkpoint()

    async def _tend(self, partition: Partition) -> None:
        """Between fetches: measure the lag, free idle conversations, and go direct if it can."""
        source, now = self._owned.input_of(partition.number), now_ms()
        offsets = self._owned.next_offsets(partition)
        if source in offsets and not self._leaving:
            # Transaction markers and deleted records move the position without being fetched.
            offsets[source] = partition.next_input = await self._consumer.position(source)
        ends = [self._consumer.highwater(part) for part in offsets]
        partition.lag = sum(
            max((end or 0) - offset, 0) for end, offset in zip(ends, offsets.values(), strict=True)
        )
        caught_up = None not in ends and partition.lag == 0
        if caught_up and partition.can_go_direct(now):
            partition.routed = False
        before = partition.expiry_clock(now, self._shared.settings.idle_ms, caught_up)
        while self._processor.expire(partition, before):
            await self._outbox.send()
            await asyncio.sleep(0)

    def _checkpoint_if_due(self) -> None:
        if not self._owned.is_writing and time.monotonic() >= self._checkpoint_at:
            self._checkpoint_at = time.monotonic() + _CHECKPOINT_SECONDS
            self._owned.begin_checkpoint()
