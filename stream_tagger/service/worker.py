"""`serve`: a Faust app with only the tagger in it, started again after any failure."""

import asyncio
import gc
import logging
import signal
import time
from contextlib import AsyncExitStack, suppress

import faust
from aiokafka.errors import KafkaError
from faust.tables import TableManager

from stream_tagger.errors import BrokerError, StateError, StreamTaggerError
from stream_tagger.garbage import calm_garbage_collector
from stream_tagger.service.app import attach
from stream_tagger.service.hooks import LOGGER
from stream_tagger.service.http import serving_http
from stream_tagger.service.logs import report_fault
from stream_tagger.service.runtime import Runtime
from stream_tagger.service.settings import Settings

logger = logging.getLogger(__name__)

_FIRST_CONNECTION_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 5
_STOP_SECONDS = 15


class _Tables(TableManager):
    logger = LOGGER

    async def sleep(self, n: object) -> None:
        """Faust waits a second for the agents of an app to start. Ours already have."""
        await super().sleep(0.02)


async def run_worker(settings: Settings, http_host: str, http_port: int | None) -> None:
    """Serve until SIGINT or SIGTERM. A worker that has never been ready gives up soon."""
    runtime, stopping = Runtime(settings), asyncio.Event()
    metrics, began, last_problem = runtime.metrics, time.monotonic(), ""
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    calm_garbage_collector()
    async with AsyncExitStack() as stack:
        if http_port:
            await stack.enter_async_context(serving_http(metrics, http_host, http_port))
        while not stopping.is_set() and (error := await _run_app(runtime, stopping)):
            if isinstance(error, StateError):
                raise error
            expected = isinstance(error, StreamTaggerError | KafkaError | OSError)
            problem = str(error if expected else report_fault(error)) or type(error).__name__
            metrics.note_failure()
            if not metrics.was_ready:
                if time.monotonic() - began > _FIRST_CONNECTION_SECONDS:
                    raise BrokerError(problem)
            elif metrics.failures_in_a_row == 1 or problem != last_problem:
                logger.warning("starting again from the last commit", extra={"cause": problem})
            last_problem = problem
            gc.collect()  # the old app holds every state, in cycles
            pause = min(0.05 * 2 ** min(metrics.failures_in_a_row, 10), _LONGEST_PAUSE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), pause)
    logger.info("stopped")


async def _run_app(runtime: Runtime, stopping: asyncio.Event) -> BaseException | None:
    """Run one app until `stopping` is set or it crashes, and give the cause of the crash."""
    others = asyncio.all_tasks()
    app = faust.App(
        runtime.settings.consumer_group,
        loop=asyncio.get_running_loop(),
        web_enabled=False,
        TableManager=_Tables,
        broker_commit_interval=1,
        broker_session_timeout=runtime.settings.session_seconds,
        broker_rebalance_timeout=max(runtime.settings.session_seconds, 30),
        # Faust's recovery ends without a word when this passes, so the clients' must be shorter.
        broker_request_timeout=runtime.settings.session_seconds + 60,
        table_standby_replicas=0,
        topic_disable_leader=True,
        topic_allow_declare=False,
    )
    app.boot_strategy.enable_kafka_producer = False  # the tagger has its own
    attach(app, runtime)

    async def serve() -> None:
        try:
            await app.start()
        except Exception as error:
            await app.crash(error)

    starting = asyncio.create_task(serve())
    ends = map(asyncio.ensure_future, (stopping.wait(), app.wait_until_stopped()))
    await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    error = app.crash_reason
    starting.cancel()
    await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=_STOP_SECONDS)
    for task in asyncio.all_tasks() - others:
        task.cancel()
    return error
