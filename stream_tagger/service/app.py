"""Adding the tagger to a Faust app: its agents, its table, its clients and its watchdog."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import faust
import mode
import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import InconsistentGroupProtocolError, KafkaError
from faust.types.enums import ProcessingGuarantee

from stream_tagger.errors import BrokerError, StateError, StreamTaggerError
from stream_tagger.kafka.hooks import (
    before_each_fetch,
    on_new_metadata,
    raise_group_error,
    use_fetch_sessions,
)
from stream_tagger.kafka.lifecycle import started
from stream_tagger.kafka.outbox import Outbox
from stream_tagger.kafka.topics import mend_topics, prepare_topics
from stream_tagger.labels import Label
from stream_tagger.service import hooks
from stream_tagger.service.assignment import Assignment, Clients, Fetch
from stream_tagger.service.logs import report_fault
from stream_tagger.service.runtime import Runtime
from stream_tagger.service.settings import Settings

_STALL_SECONDS = 45
_STOP_SECONDS = 8
_TIDY_SECONDS = 5


def attach(app: faust.App, runtime: Runtime | None = None, **options: Any) -> faust.TopicT:
    """Add the tagger to `app` before it starts, and give the topic of its final `Label`s.

    `options` are those of `stream-tagger serve`, such as `model="swda"` or `trust_keys=True`, with
    the topics' names as `topics=Topics(...)`. The broker, the credentials, the consumer group and
    the session's length are the app's own. `runtime` takes their place when one loaded model has
    to serve one app after another.

    Raises `StreamTaggerError` for a bad option, or an app whose settings could lose records.
    """
    conf: Any = app.conf
    if conf.processing_guarantee != ProcessingGuarantee.AT_LEAST_ONCE:
        raise StreamTaggerError("the tagger needs an app with processing_guarantee='at_least_once'")
    if conf.consumer_auto_offset_reset != "earliest":
        raise StreamTaggerError("the tagger needs consumer_auto_offset_reset='earliest'")
    own: Any = {"consumer_group": conf.id, "session_seconds": conf.broker_session_timeout}
    runtime = runtime or Runtime(Settings(connection=hooks.connection_of(app), **own, **options))
    settings, tagging = runtime.settings, Tagging(app, runtime)
    app.add_dependency(tagging)
    hooks.install(app, tagging)

    @app.agent(hooks.fetches(app, settings.topics.utterances), name="stream_tagger.input")
    async def read_input(fetches: faust.StreamT[Fetch]) -> None:
        async for fetch in fetches:
            work = fetch.assignment.label if settings.trust_keys else fetch.assignment.forward
            await tagging.guarded(work(fetch))

    @app.agent(hooks.fetches(app, settings.inbox_topic), name="stream_tagger.inbox")
    async def read_inbox(fetches: faust.StreamT[Fetch]) -> None:
        async for fetch in fetches:
            await tagging.guarded(fetch.assignment.label(fetch))

    codec = msgspec.msgpack if settings.label_format == "msgpack" else msgspec.json
    return app.topic(settings.topics.labels, schema=hooks.Values(codec.Decoder(Label).decode))


class Tagging(mode.Service):
    """Starts before the rest of the app and stops after it. Any failure crashes the app."""

    logger = hooks.LOGGER
    clients: Clients
    assignment: Assignment | None = None

    def __init__(self, app: faust.App, runtime: Runtime) -> None:
        self.app, self.runtime = app, runtime
        self._quiet_seconds = 0
        super().__init__()

    async def on_start(self) -> None:
        settings, metrics = self.runtime.settings, self.runtime.metrics
        name = settings.topics.utterances
        if sum(name in agent.get_topic_names() for agent in self.app.agents.values()) > 1:
            raise StreamTaggerError(f"only the tagger may read {name} in this app")

        async def start(kind: Any, **options: Any) -> Any:
            client = kind(**settings.client_options(), **options)
            return await self.add_async_context(started(client, settings.connection))

        admin = await start(AIOKafkaAdminClient, metadata_max_age_ms=5000)
        async with asyncio.timeout(_STALL_SECONDS):
            topics = await prepare_topics(admin, self.runtime.plan)
        # States have a producer of their own, so that labels never queue behind a checkpoint.
        outputs, states = [
            Outbox(await start(AIOKafkaProducer, enable_idempotence=True), topics, metrics.refused)
            for _ in range(2)
        ]
        self.async_exit_stack.callback(outputs.cancel)
        self.async_exit_stack.callback(states.cancel)
        consumer = await start(hooks.new_consumer, app=self.app)
        use_fetch_sessions(consumer)
        before_each_fetch(consumer, self._fetch_is_due)
        on_new_metadata(
            consumer, lambda: self.assignment.doubt_topics() if self.assignment else None
        )
        self.clients = Clients(admin, consumer, outputs, states)

    async def _fetch_is_due(self) -> None:
        if self.assignment:
            await self.assignment.fetch_is_due()

    async def guarded(self, work: Awaitable[None]) -> None:
        """Crash on an error, which Faust would log before skipping what caused it."""
        try:
            await work
        except (StreamTaggerError, KafkaError, OSError) as error:
            await self.crash(error)
        except Exception as error:
            await self.crash(report_fault(error))

    def note_activity(self) -> None:
        self._quiet_seconds = 0

    @mode.Service.task
    async def _watchdog(self) -> None:
        """Counting ticks keeps a process that was paused from blaming the broker."""
        settings, stopping = self.runtime.settings, 0
        while not await self.wait_for_stopped(asyncio.sleep(1)):
            self._quiet_seconds += 1
            stopping += self.app.should_stop
            quiet = self._quiet_seconds - settings.session_seconds
            try:
                raise_group_error(self.clients.consumer)
            except InconsistentGroupProtocolError:
                if quiet > 3:  # by now the group has dropped any worker that was killed
                    raise StateError(
                        f"the consumer group {settings.consumer_group} has members of an earlier "
                        "release or of another program: stop them all, then start this worker"
                    ) from None
            if quiet > _STALL_SECONDS or stopping > _STOP_SECONDS:
                where = settings.connection.broker
                raise BrokerError(f"no progress with Kafka at {where} for {self._quiet_seconds} s")

    @mode.Service.timer(_TIDY_SECONDS)
    async def _tidy(self) -> None:
        clients = self.clients
        with suppress(KafkaError, TimeoutError):  # the broker is away, or does not allow it
            await mend_topics(clients.admin, self.runtime.plan, list(clients.outputs.topics))
            if self.assignment:
                await self.assignment.purge_inbox()
