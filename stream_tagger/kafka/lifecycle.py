"""Starting and stopping aiokafka clients.

Every use of aiokafka's private parts is here. Its version is pinned, and tests/kafka covers each.
"""

import asyncio
import codecs
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.errors import KafkaError

from stream_tagger.errors import BrokerError
from stream_tagger.kafka.connection import Connection

KafkaClient = TypeVar("KafkaClient", AIOKafkaConsumer, AIOKafkaProducer, AIOKafkaAdminClient)

_START_SECONDS = 30
_STOP_SECONDS = 1


class _LastError(logging.Handler):
    """aiokafka logs why a connection failed, and raises an error that does not say."""

    cause = ""

    def emit(self, record: logging.LogRecord) -> None:
        errors = [arg for arg in record.args or () if isinstance(arg, Exception)]
        self.cause = str(errors[-1]) if errors else self.cause


@asynccontextmanager
async def started(client: KafkaClient, connection: Connection) -> AsyncIterator[KafkaClient]:
    """Stopping never waits long: what has to be delivered must be awaited before leaving."""
    last_error, logger = _LastError(logging.ERROR), logging.getLogger("aiokafka")
    try:
        logger.addHandler(last_error)
        try:
            await asyncio.wait_for(client.start(), _START_SECONDS)
        except (KafkaError, OSError) as error:
            cause = last_error.cause or str(error) or "no answer"
            raise BrokerError(
                f"cannot connect to Kafka at {connection.broker} over {connection.protocol}: "
                f"{cause}"
            ) from None
        finally:
            logger.removeHandler(last_error)
        yield client
    finally:
        await _stop(client)


async def _stop(client: KafkaClient) -> None:
    if isinstance(client, AIOKafkaAdminClient):
        await _ends_soon(client.close())
    elif not await _ends_soon(client.stop()):
        # With the broker gone, the client's own tasks would retry for ever.
        is_producer = isinstance(client, AIOKafkaProducer)
        for part in (client._sender,) if is_producer else (client._coordinator, client._fetcher):
            for task in vars(part).values() if part else ():
                if isinstance(task, asyncio.Task):
                    task.cancel()
        await _ends_soon((client.client if is_producer else client._client).close())


async def _ends_soon(closing: Awaitable[None]) -> bool:
    """Unlike `wait_for`, this neither waits for a cancellation nor passes an error on."""
    task = asyncio.ensure_future(closing)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    await asyncio.wait([task], timeout=_STOP_SECONDS)
    return not (task.cancel() or task.cancelled() or task.exception())


def generation(consumer: AIOKafkaConsumer) -> int:
    """The group generation that the consumer would commit under; -1 once it is thrown out."""
    return int(consumer._coordinator.generation)


def raise_group_error(consumer: AIOKafkaConsumer) -> None:
    """Raise what kept the consumer from joining its group; otherwise only a poll would."""
    consumer._coordinator.check_errors()


def accept_any_header_name() -> None:
    """Otherwise one header name that is not UTF-8 fails every fetch of its partition, for ever.

    aiokafka decodes the names in compiled code, so the only way in is the codec's error handler.
    It is swapped only while records are unpacked, when nothing else runs.
    """
    unpack = FetchResult.getall

    def lenient(result: FetchResult, max_records: int | None = None) -> object:
        codecs.register_error("strict", codecs.replace_errors)
        try:
            return unpack(result, max_records)
        finally:
            codecs.register_error("strict", codecs.strict_errors)

    FetchResult.getall = lenient
