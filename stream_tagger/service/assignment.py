"""The work on the partitions that one generation of the consumer group gave this worker."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.errors import CommitFailedError, KafkaError

from stream_tagger.errors import BrokerError, StateError
from stream_tagger.kafka import hooks
from stream_tagger.kafka.offsets import Offsets
from stream_tagger.kafka.outbox import Outbox, acknowledged
from stream_tagger.kafka.time_order import TimeOrder
from stream_tagger.service.changelog import Recovery
from stream_tagger.service.checkpoint import Checkpoint
from stream_tagger.service.inbox import Router
from stream_tagger.service.metrics import now_ms
from stream_tagger.service.outputs import Outputs
from stream_tagger.service.partition import Partition
from stream_tagger.service.processor import Processor, Work
from stream_tagger.service.runtime import Runtime
from stream_tagger.service.upgrade import take_over_from_first_release
from stream_tagger.state import Position

logger = logging.getLogger(__name__)

_BATCH_RECORDS, _BATCH_BYTES = 2048, 1_000_000
_BACKLOG_RECORDS, _TRICKLE_RECORDS = 1000, 7


class Clients(NamedTuple):
    admin: AIOKafkaAdminClient
    consumer: AIOKafkaConsumer
    outputs: Outbox
    states: Outbox


class Fetch(NamedTuple):
    """What one fetch brought from one topic, by partition."""

    assignment: "Assignment"
    topic: str
    records: dict[int, list[ConsumerRecord]]
    unfinished: list[int]
    """The input's partitions that had more records than the fetch could hold."""


class Assignment:
    """It recovers, opens and closes. Nothing more is fetched until the agents finish a fetch."""

    _partitions: dict[int, Partition]
    _handed_in: bool

    def __init__(
        self,
        runtime: Runtime,
        clients: Clients,
        parts: set[TopicPartition],
        before: "Assignment | None",
        note_activity: Callable[[], None],
    ) -> None:
        self.parts, self.is_open = parts, False
        self._settings, self._plan, self._metrics = runtime.settings, runtime.plan, runtime.metrics
        self._clients, self._topics = clients, clients.outputs.topics
        self._note_activity = note_activity
        self._inputs, self._inboxes = (
            {part.partition: part for part in sorted(parts) if part.topic == name}
            for name in (self._plan.input, self._plan.inbox)
        )
        self.wanted = {TopicPartition(self._plan.changelog, number) for number in self._inboxes}
        self._generation = hooks.generation(clients.consumer)
        # No one else can have owned a partition that we handed in one generation ago.
        follows = before and before._handed_in and before._generation + 1 == self._generation
        kept = before._partitions if before and follows else {}
        self._partitions = {n: kept.get(n) or Partition(n) for n in self._inboxes}
        self._recoveries = {n: Recovery(p) for n, p in self._partitions.items() if n not in kept}
        if before:  # an idle agent still refers to it
            before._partitions, before._recoveries = {}, {}
        outputs = Outputs(runtime, clients.outputs)
        self._router = Router(runtime, clients.outputs, outputs)
        self._processor = Processor(runtime, outputs, self._router.source)
        self._offsets, self._order = Offsets(clients.consumer, self._topics), TimeOrder()
        self._lock, self._agents_idle = asyncio.Lock(), asyncio.Event()
        self._agents_idle.set()
        self._fetches_in_hand = 0
        self._closed = self._may_commit = self._handed_in = self._has_fetched = False
        self._is_steady = False
        self._began = self._tended_at = time.monotonic()
        self._checked_at = 0.0
        self._purgeable: dict[TopicPartition, RecordsToDelete] = {}

    async def begin_recovery(self) -> dict[TopicPartition, int]:
        """Mark the changelog's end, and give the ends of the partitions that need no reading."""
        for number, recovery in self._recoveries.items():
            self._clients.states.add(self._plan.changelog, number, recovery.marker, None)
        await acknowledged(self._clients.states.in_flight())
        kept = [part for part in self.wanted if part.partition not in self._recoveries]
        return dict(await self._clients.consumer.end_offsets(kept))

    def recover(self, records: list[ConsumerRecord]) -> None:
        if recovery := self._recoveries.get(records[0].partition):
            recovery.read(records)
            self._note_activity()
            self._metrics.note_progress()

    async def _open(self) -> None:
        plan, offsets, consumer = self._plan, self._offsets, self._clients.consumer
        if self._settings.trust_keys and self._inputs.keys() != self._inboxes.keys():
            raise StateError(
                f"--trust-keys needs {plan.input} to have as many partitions as {plan.changelog}"
            )
        await offsets.load([*self._inputs.values(), *self._inboxes.values()])
        for number, recovery in self._recoveries.items():
            partition = recovery.partition
            ids = self._topics[plan.inbox].id, self._topics[plan.input].id
            self._metrics.damaged_states += recovery.finish(ids, *self._next_offsets(number))
            if metadata := offsets.foreign_metadata.get(self._inboxes[number]):
                ends = await consumer.end_offsets(self._router.sources)
                take_over_from_first_release(partition, metadata, self._router.source, ends)
            if not self._settings.trust_keys:
                self._router.check_homes(partition)
        self._recoveries.clear()
        # What was decided here has to be stored before any label depends on it.
        self._may_commit = not self._closed
        await self.checkpoint()
        if self._closed:
            return
        for part, offset in offsets.next.items():
            consumer.seek(part, offset)
        self.is_open = self._metrics.ready = self._metrics.was_ready = True
        self._metrics.partitions = self._partitions
        self._metrics.routed = 0 if self._settings.trust_keys else len(self._partitions)
        self._choose_partitions()
        details = {"partitions": list(self._partitions), "conversations": self._metrics.live()}
        logger.info("ready", extra=details | {"seconds": round(time.monotonic() - self._began, 2)})

    def close(self) -> None:
        """Apply no more records. The next owner fetches again what is left."""
        self._closed, self.is_open, self.wanted = True, False, set()
        self._metrics.ready, self._metrics.partitions, self._metrics.lags = False, {}, {}
        self._agents_idle.set()

    def _choose_partitions(self) -> None:
        if self._settings.trust_keys:  # what the other route left in the inbox comes first
            unread = {n: part for n, part in self._inboxes.items() if self._offsets.lag(part)}
            self.wanted = set((self._inputs | unread).values())
        else:
            inputs = (part for n, part in self._inputs.items() if n not in self._order.full)
            self.wanted = {*inputs, *self._inboxes.values()}

    def events(
        self, fetched: dict[TopicPartition, list[ConsumerRecord]]
    ) -> Iterator[tuple[TopicPartition, int, object]]:
        """Give a partition, an offset and a value for each event that Faust is to hand on."""
        topics: defaultdict[str, dict[int, list[ConsumerRecord]]] = defaultdict(dict)
        for part, records in fetched.items():
            if part.topic == self._plan.changelog:
                yield part, records[-1].offset, records
            elif self.is_open:
                topics[part.topic][part.partition] = records
        unread = self._offsets.unread(self._inputs) if topics else []
        # A backlog gains from fetching ahead, and a trickle has no batch to wait for.
        self._is_steady = (
            self.is_open
            and sum(map(len, fetched.values())) > _TRICKLE_RECORDS
            and not (unread or self._offsets.unread(self._inboxes))
        )
        for topic, partitions in sorted(topics.items(), key=lambda t: t[0] != self._plan.input):
            self._fetches_in_hand += 1
            self._agents_idle.clear()
            fetch = Fetch(self, topic, partitions, unread if topic == self._plan.input else [])
            yield TopicPartition(topic, min(partitions)), 0, fetch

    async def fetch_is_due(self) -> None:
        """Under a steady load, fetch only once the last batch is labelled and on its way.

        A fetch sent before that would miss what arrives meanwhile, which then waits a batch longer.
        """
        if self._is_steady:
            await self._agents_idle.wait()
            await _let_requests_out()

    def _finish_fetch(self) -> None:
        self._fetches_in_hand -= 1
        if not self._fetches_in_hand:
            self._agents_idle.set()

    async def forward(self, fetch: Fetch) -> None:
        """Send the input's records to their conversations' partitions of the inbox."""
        if self.is_open:
            for number, records in fetch.records.items():
                self._offsets.advance(self._inputs[number], records)
            self._release(fetch.records, fetch.unfinished)
            await self._clients.outputs.keep_up()
        self._finish_fetch()

    def _release(self, fetched: dict[int, list[ConsumerRecord]], unfinished: list[int]) -> None:
        was_full = self._order.full
        self._router.forward(self._order.merge(fetched, unfinished))
        if self._order.full != was_full:
            self._choose_partitions()

    async def label(self, fetch: Fetch) -> None:
        """Label a fetch in batches. Between two, the offsets and the states always agree."""
        direct, batch, count, size = fetch.topic == self._plan.input, list[Work](), 0, 0
        if self._is_steady and not direct:  # the broker takes what was forwarded while we label
            await _let_requests_out()
        for number, fetched in fetch.records.items():
            partition, part = self._partitions[number], TopicPartition(fetch.topic, number)
            step = _BATCH_RECORDS // 8 if direct else 1
            for start in range(0, len(fetched), step):
                if count >= _BATCH_RECORDS or size >= _BATCH_BYTES:
                    self._processor.apply(batch, now_ms())
                    batch, count, size = [], 0, 0
                    await self._let_others_run()
                if not self.is_open:
                    return
                records = fetched[start : start + step]
                self._offsets.advance(part, records)
                if direct:
                    source, events = self._router.source, self._router.identify(records)
                else:
                    source, events = self._router.unpack(records[0])
                    partition.records_an_offset = len(events)
                batch.append(Work(partition, source, self._position(number, direct), events))
                count += len(events)
                size += sum(record.serialized_value_size for record in records)
        self._processor.apply(batch, now_ms())
        if self._settings.trust_keys and not direct:
            self._choose_partitions()
        await self._clients.outputs.keep_up()
        self._finish_fetch()

    async def _let_others_run(self) -> None:
        await self._clients.outputs.keep_up()
        await _let_requests_out()

    def _next_offsets(self, number: int, direct: bool = True) -> tuple[int, int | None]:
        offsets, direct = self._offsets.next, direct and self._settings.trust_keys
        return offsets[self._inboxes[number]], offsets[self._inputs[number]] if direct else None

    def _position(self, number: int, direct: bool = True) -> Position:
        return self._partitions[number].progress.position_of(*self._next_offsets(number, direct))

    async def between_fetches(self, recovered: bool) -> None:
        """Open once Faust has `recovered` the states. Then measure lag and free idle calls."""
        await self._agents_idle.wait()
        self._has_fetched = True
        if not (self.is_open or self._closed):
            if recovered and all(recovery.is_complete for recovery in self._recoveries.values()):
                await self._open()
        elif self.is_open and (elapsed := time.monotonic() - self._tended_at) >= 1:
            self._tended_at += elapsed
            offsets, lags = self._offsets, defaultdict[int, int](int)
            consumer = self._clients.consumer
            self._check_inbox({p: hooks.position(consumer, p) for p in self._inboxes.values()})
            offsets.catch_up()
            self._release({}, offsets.unread(self._inputs))
            self._choose_partitions()
            for number, part in self._inputs.items():
                lags[number] += offsets.lag(part)
            for number, partition in self._partitions.items():
                lags[number] += offsets.lag(self._inboxes[number]) * partition.records_an_offset
            self._metrics.lags = lags
            self._processor.log_replays()
            for number, partition in self._partitions.items():
                before = partition.tick(
                    elapsed, lags[number] > _BACKLOG_RECORDS, self._plan.idle_ms
                )
                while self.is_open and self._processor.expire(partition, before):
                    await self._let_others_run()

    def doubt_topics(self) -> None:
        self._checked_at = 0.0

    def _check_inbox(self, offsets: Mapping[TopicPartition, int | None]) -> None:
        """Raise `BrokerError` if the consumer has got to these offsets by skipping inbox records.

        A worker that wakes from a pause may find them purged by its successor, and its own states
        lack them.
        """
        for part, offset in offsets.items():
            if part.topic == self._plan.inbox and (offset or 0) > self._offsets.next[part]:
                raise BrokerError(f"unread records of {part.topic} were deleted")

    async def check_topics(self, fetched: Mapping[TopicPartition, list[ConsumerRecord]]) -> None:
        """Raise `BrokerError` if what was just fetched does not follow on from what was before."""
        if self.is_open:
            self._check_inbox({part: records[0].offset for part, records in fetched.items()})
        if self.is_open and time.monotonic() - self._checked_at >= 1:
            self._checked_at = time.monotonic()
            names = [self._plan.input, self._plan.inbox, self._plan.changelog]
            with suppress(KafkaError, TimeoutError):  # a broker that is away must not stop us
                async with asyncio.timeout(2):
                    ids = await hooks.topic_ids(self._clients.admin, names)
                for name in names:
                    if ids.get(name) != self._topics[name].id:
                        raise BrokerError(f"the topic {name} was deleted")

    async def checkpoint(self) -> None:
        """Make the progress durable. If the group has gone on without us, close instead."""
        async with self._lock:
            if not self._may_commit:
                return
            is_last, was_open, has_fetched = self._closed, self.is_open, self._has_fetched
            self._may_commit = self._has_fetched = False
            offsets = self._offsets.to_commit(self._order.held())

            async def commit() -> None:
                # Kafka takes a commit from a member that was thrown out, if the group is empty.
                if hooks.generation(self._clients.consumer) != self._generation:
                    raise CommitFailedError
                if offsets:
                    await self._clients.consumer.commit(offsets)

            changes = [p.take_changes(self._position(n)) for n, p in self._partitions.items()]
            outputs, states = self._clients.outputs.in_flight(), self._clients.states
            try:
                await Checkpoint(outputs, states, self._plan.changelog, changes, commit).run()
            except CommitFailedError:
                self.close()
                return
            self._may_commit, self._handed_in = not is_last, is_last
            self._purgeable = {
                p: RecordsToDelete(offsets[p].offset) for p in self._inboxes.values()
            }
            if has_fetched:
                self._note_activity()
                self._metrics.note_progress(serving=was_open)
            with suppress(KafkaError):
                self._metrics.lost += await self._offsets.count_deleted()

    async def purge_inbox(self) -> None:
        """Delete the speech that no replay can need."""
        if self.is_open and (committed := self._purgeable):
            firsts = await self._clients.consumer.beginning_offsets(list(committed))
            if due := {p: end for p, end in committed.items() if end.before_offset > firsts[p]}:
                await self._clients.admin.delete_records(due)


async def _let_requests_out() -> None:
    for _ in range(8):  # a request takes several turns of the loop to reach the socket
        await asyncio.sleep(0)
