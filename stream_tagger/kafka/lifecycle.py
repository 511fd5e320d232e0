"""Starting and stopping aiokafka clients."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from stream_tagger.errors import BrokerError
from stream_tagger.kafka.connection import Connection
from stream_tagger.kafka.hooks import abandon, accept_any_header_name, notice_refused_tokens

__all__ = ["accept_any_header_name", "started"]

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
    """Start a client, and stop it on leaving. Raises `BrokerError` if it cannot connect.

    Stopping never waits long: what has to be delivered must be awaited before leaving.
    """
    accept_any_header_name()
    notice_refused_tokens()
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
        await _ends_soon(abandon(client))


async def _ends_soon(closing: Awaitable[None]) -> bool:
    """Unlike `wait_for`, this neither waits for a cancellation nor passes an error on."""
    task = asyncio.ensure_future(closing)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    await asyncio.wait([task], timeout=_STOP_SECONDS)
    return not (task.cancel() or task.cancelled() or task.exception())
