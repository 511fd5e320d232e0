"""Every use of Faust's private parts. aiokafka's are in `kafka.hooks`.

The versions are pinned, and tests/service/test_hooks.py fails if a pin or one of these moves.
Other topics and tables of the app go through Faust's own code, record by record.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from faust.exceptions import ValueDecodeError
from faust.stores import memory
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from mode.utils.futures import maybe_async

from stream_tagger.errors import NewerStateError
from stream_tagger.kafka.connection import Connection
from stream_tagger.service.assignment import Assignment

if TYPE_CHECKING:
    from stream_tagger.service.app import Tagging

LOGGER = logging.getLogger("faust")
"""Faust would otherwise write its own lines under the name of a subclass's module."""
_POLL_SECONDS, _JOINING_POLL_SECONDS = 0.25, 0.02
_NOTHING = {TP("", 0)}
"""aiokafka takes an empty set of partitions to mean all."""


def install(app: Any, tagging: "Tagging") -> None:
    """Give the app our consumer and table, no pages that show tables, and no folder."""
    app.transport.Consumer = partial(_Consumer, tagging=tagging)
    changelog = fetches(app, tagging.runtime.settings.state_topic)
    # With a buffer of one, Faust would go on reading the changelog after recovery.
    table: Any = faust.Table(
        app, name="stream_tagger.states", changelog_topic=changelog, recovery_buffer_size=2
    )
    table._data = _Store("memory://", app, table, options={"tagging": tagging})
    app.tables.add(table).beacon.reattach(app.tables.beacon)
    app.conf.web_tables_enabled = app.conf.web_router_enabled = False
    create_directories = app._create_directories
    app._create_directories = lambda: (
        all(isinstance(t.data, memory.Store) for t in app.tables.values()) or create_directories()
    )


class Values(faust.Schema[Any, Any]):
    """Leaves keys as bytes, and gives each value to `decode`."""

    def __init__(self, decode: Callable[[Any], Any]) -> None:
        self._decode = decode
        super().__init__()

    def loads_key(self, app: Any, message: Any, **_: Any) -> Any:
        return message.key

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        try:
            return self._decode(message.value)
        except (ValueError, TypeError):
            raise ValueDecodeError(f"a record of {message.topic} is not a label") from None


def fetches(app: faust.App, name: str) -> faust.TopicT:
    """A topic whose events are whole fetches: an event costs Faust more than a label costs us.

    Faust would commit past an event whose output failed, so the checkpoint gives the offsets.
    """
    return app.topic(name, schema=Values(lambda fetch: fetch), acks=False, maxsize=16)


@dataclass(frozen=True)
class _AppConnection(Connection):
    login: dict[str, Any] = field(default_factory=dict, repr=False)

    def client_options(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.broker.split(","), **self.login}


def connection_of(app: faust.App) -> Connection:
    login = driver.credentials_to_aiokafka_auth(app.conf.broker_credentials, app.conf.ssl_context)
    servers = ",".join(driver.server_list(app.conf.broker_consumer, driver.Transport.default_port))
    named = {"client_id": app.conf.broker_client_id, **login}
    return _AppConnection(servers, login["security_protocol"], login=named)


def new_consumer(app: faust.App, **options: Any) -> AIOKafkaConsumer:
    """Faust's own would read aborted transactions, and wait 1.5 s in a fetch."""
    return AIOKafkaConsumer(
        **options,
        group_id=app.conf.id,
        group_instance_id=app.conf.consumer_group_instance_id,
        partition_assignment_strategy=[app.assignor],
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        session_timeout_ms=int(app.conf.broker_session_timeout * 1000),
        rebalance_timeout_ms=int(app.conf.broker_rebalance_timeout * 1000),
        max_poll_interval_ms=int(app.conf.broker_max_poll_interval * 1000),
        heartbeat_interval_ms=500,
        metadata_max_age_ms=5000,
        max_partition_fetch_bytes=2**18,
        fetch_max_bytes=2**21,
        fetch_max_wait_ms=100,
    )


class _SameLoop(driver.AIOKafkaConsumerThread):
    """Faust's consumer thread without the thread, whose hand-overs cost milliseconds."""

    consumer: Any
    logger = LOGGER

    async def start(self) -> None:
        self._consumer, self.time_started = self.consumer.tagging.clients.consumer, time.monotonic()

    async def call_thread(self, fun: Any, *args: Any, **kwargs: Any) -> Any:
        return await maybe_async(fun(*args, **kwargs))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.consumer.on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await self.consumer.on_partitions_assigned(assigned, generation_id)

    async def seek_to_committed(self) -> Any:
        others = [TopicPartition(*part) for part in self.assignment() - self.consumer.ours]
        return await self._ensure_consumer().seek_to_committed(*others) if others else {}

    def close(self) -> None:
        """Faust would drop the connections without leaving the group."""


class _Consumer(driver.Consumer):
    """Our partitions stay paused until their states are recovered, or Faust would drop events."""

    logger = LOGGER

    def __init__(self, *args: Any, tagging: "Tagging", **kwargs: Any) -> None:
        self.tagging = tagging
        self.ours: set[TopicPartition] = set()
        self._flowing: set[TopicPartition] = set()
        super().__init__(*args, **kwargs)

    def _new_consumer_thread(self) -> _SameLoop:
        return _SameLoop(self, loop=self.loop, thread_loop=self.loop, beacon=self.beacon)

    def stop_flow(self) -> None:
        super().stop_flow()
        if self.tagging.assignment:
            self.tagging.assignment.close()

    async def commit(self, *args: Any, **kwargs: Any) -> bool:
        """Faust calls this on its timer and when the app stops."""
        tagging = self.tagging
        if tagging.assignment and not tagging.should_stop:
            await tagging.wait(tagging.guarded(tagging.assignment.checkpoint()))
        return await super().commit(*args, **kwargs)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        """Faust forgets what was acknowledged before its own commit, so ours comes first."""
        self.ours, self._flowing = set(), set()
        self.stop_flow()
        await self.commit()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        tagging, plan = self.tagging, self.tagging.runtime.plan
        names = plan.input, plan.inbox, plan.changelog
        self.ours = {TopicPartition(*part) for part in assigned if part.topic in names}
        tagging.clients.consumer.pause(*self.ours)
        self.app.rebalancing = True  # the end of an overtaken recovery may have cleared it
        tagging.assignment = Assignment(
            tagging.runtime, tagging.clients, self.ours, tagging.assignment, tagging.note_activity
        )
        await super().on_partitions_assigned(assigned, generation_id)

    async def _wait_next_records(self, timeout: float) -> Any:
        tagging, kafka = self.tagging, self.tagging.clients.consumer
        assignment, active = tagging.assignment, self._active_partitions
        if assignment and self.flow_active:
            await tagging.guarded(assignment.between_fetches(recovered=not self.app.rebalancing))
        if not (assignment and assignment is tagging.assignment and self.flow_active):
            await self.wait(self.can_resume_flow.wait())
            return None, None
        if (flowing := assignment.wanted & self.ours & active) != self._flowing:
            kafka.pause(*self._flowing - flowing)
            kafka.resume(*map(TopicPartition._make, flowing - self._flowing))
            self._flowing = set(map(TopicPartition._make, flowing))
        seconds = _POLL_SECONDS if assignment.is_open else _JOINING_POLL_SECONDS
        records: Any = await self._getmany(active or _NOTHING, seconds)
        ours = {part: records.pop(part) for part in list(records) if part in assignment.parts}
        events = list(assignment.events(ours))
        await tagging.guarded(assignment.check_topics(ours))
        for part, offset, value in events:
            if self.flow_active and not tagging.should_stop:
                record = ConsumerRecord(*part, offset, 0, 0, None, value, None, 0, 0, ())
                # Faust's own loop would start four tasks for each, and drop an offset that is
                # lower than the last, as those of a recreated topic are.
                await self.callback(self._to_message(part, record))
        return records, active

    async def sleep(self, n: Any) -> None:
        """Faust sleeps for no time before each fetch, and starts a task to do it."""
        await (super().sleep(n) if n else asyncio.sleep(0))


class _Store(memory.Store[Any, Any]):
    """Feeds Faust's recovery to the assignment. To the table's users it is always empty."""

    app: Any
    table: Any
    options: Any
    logger = LOGGER

    async def on_rebalance(self, assigned: set[TP], *_: Any, **__: Any) -> None:
        assignment = self.options["tagging"].assignment
        for part in assigned:  # otherwise Faust goes on from where its last recovery ended
            if part.topic == self.table.changelog_topic_name:
                self.app.tables.recovery.revoke(part)
        self._ends = await assignment.begin_recovery()

    def persisted_offset(self, tp: TP) -> int | None:
        return self._ends[tp] - 1 if tp in self._ends else None

    def apply_changelog_batch(self, batch: Any, to_key: Any, to_value: Any) -> None:
        tagging = self.options["tagging"]
        try:
            for event in batch:
                tagging.assignment.recover(event.value)
        except NewerStateError as error:  # Faust would swallow it
            tagging.add_future(tagging.crash(error))
