"""A worker's life: one session after another, until it is told to stop."""

import asyncio
import gc
import logging
import signal
import time
from contextlib import AsyncExitStack, suppress

from aiokafka.errors import KafkaError

from stream_tagger.engine import Engine
from stream_tagger.errors import BrokerError, StateError
from stream_tagger.formats import load_format
from stream_tagger.groups import GROUPS
from stream_tagger.kafka.lifecycle import accept_any_header_name
from stream_tagger.service.http import serving_http
from stream_tagger.service.logs import report_fault
from stream_tagger.service.metrics import Metrics
from stream_tagger.service.session import Shared, open_session
from stream_tagger.service.settings import Settings

logger = logging.getLogger(__name__)

_STALL_SECONDS = 45
_STOP_SECONDS = 8
_FIRST_CONNECTION_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 3


async def run_worker(settings: Settings) -> None:
    engine = Engine(settings.model, split=not settings.no_split)
    group_topics = settings.group_topics(list(dict.fromkeys([*GROUPS, *engine.groups])))
    settings.connection.client_options()  # refuses bad settings before anything starts
    accept_any_header_name()
    metrics, stopping = Metrics(engine), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with AsyncExitStack() as stack:
        if settings.http_port:
            await stack.enter_async_context(
                serving_http(metrics, settings.http_host, settings.http_port)
            )
        # Batches make no cycles, so rare collections that skip start-up's objects are enough.
        gc.freeze()
        gc.set_threshold(50_000)
        shared = Shared(
            settings, engine, load_format(settings.format), group_topics, metrics, stopping
        )
        await _keep_serving(shared)
    logger.info("stopped")


async def _keep_serving(shared: Shared) -> None:
    """A worker that has never been ready gives up soon. One that has tries for ever."""
    metrics, began, last_problem, pause = shared.metrics, time.monotonic(), "", 0.0
    while not shared.stopping.is_set():
        attempt = time.monotonic()
        try:
            return await _watched_session(shared)
        except StateError:
            raise
        except (BrokerError, KafkaError, OSError) as error:
            problem = str(error) or type(error).__name__
        except Exception as error:
            problem = str(report_fault(error))
        metrics.failed_sessions += 1
        progressed = metrics.stalled_seconds() < time.monotonic() - attempt
        if not metrics.was_ready:
            if time.monotonic() - began > _FIRST_CONNECTION_SECONDS:
                raise BrokerError(problem)
        elif progressed or problem != last_problem:
            logger.warning("starting again from the last commit", extra={"cause": problem})
        last_problem = problem
        pause = 0.1 if progressed else min(2 * pause + 0.1, _LONGEST_PAUSE_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(shared.stopping.wait(), pause)
    return None


async def _watched_session(shared: Shared) -> None:
    """End a session that makes no progress, whatever it is waiting for."""

    async def serve() -> None:
        async with open_session(shared) as session:
            await session.run()

    serving, stalled, stopping = asyncio.create_task(serve()), 0, 0
    try:
        while not (await asyncio.wait([serving], timeout=1))[0]:
            # Counting ticks keeps a process that was paused from blaming its session.
            stalled = min(stalled + 1, int(shared.metrics.stalled_seconds()))
            stopping += shared.stopping.is_set()
            if (
                stalled > _STALL_SECONDS + shared.settings.session_seconds
                or stopping > _STOP_SECONDS
            ):
                raise BrokerError(
                    f"no progress with Kafka at {shared.settings.connection.broker} for {stalled} s"
                )
        serving.result()
    finally:
        serving.cancel()
        await asyncio.wait([serving])
