"""Writing records to the input topic, in order, within the size that the broker takes."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError

from stream_tagger.errors import BadInputError, BrokerError
from stream_tagger.events import MAX_MESSAGE_BYTES
from stream_tagger.kafka.connection import Connection
from stream_tagger.kafka.lifecycle import started

Headers = Sequence[tuple[str, bytes]]
OnFailure = Callable[[BrokerError], None]

_ALWAYS_FITS_BYTES = 16_000
"""The producer's own batches are this large, so there is no need to ask the broker."""
_FRAMING_BYTES = 100
_LIMIT_KEPT_SECONDS = 10
_FLUSH_SECONDS = 60


class Publisher:
    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection = connection
        self._topic = topic
        self._resources = AsyncExitStack()
        self._in_order = asyncio.Lock()
        self._usable = False
        self._unsent: dict[asyncio.Future[object], OnFailure] = {}
        self._limit, self._limit_expires = MAX_MESSAGE_BYTES, 0.0

    async def start(self) -> None:
        await self.stop()
        producer = AIOKafkaProducer(
            **self._connection.client_options(),
            enable_idempotence=True,
            max_request_size=2 * MAX_MESSAGE_BYTES,
        )
        self._producer = await self._resources.enter_async_context(
            started(producer, self._connection)
        )
        self._usable = True

    async def stop(self) -> None:
        self._usable = False
        await self._resources.aclose()

    async def send(self, key: bytes, value: bytes, headers: Headers, failed: OnFailure) -> None:
        """Queue a record. `failed` is called later if the broker does not take it.

        Raises:
            BadInputError: The record is larger than the topic takes.
            BrokerError: The record cannot be queued.
        """
        size = len(key) + len(value) + _FRAMING_BYTES
        for name, content in headers:
            size += len(name) + len(content)
        async with self._in_order:
            if not self._usable:
                await self.flush()
                await self.start()
            if size > _ALWAYS_FITS_BYTES and size > (limit := await self._largest_record()):
                raise BadInputError(
                    f"the record has {size:,} bytes, and {self._topic} takes {limit:,} "
                    "(max.message.bytes)",
                    "too_large",
                )
            try:
                sent: asyncio.Future[object] = await self._producer.send(
                    self._topic, value, key, headers=list(headers)
                )
            except KafkaError as error:
                self._usable = False
                raise self._failure(error) from None
        self._unsent[sent] = failed
        sent.add_done_callback(self._note_outcome)

    async def flush(self) -> None:
        """Wait until each queued record is delivered or has failed."""
        if self._unsent:
            _, late = await asyncio.wait(self._unsent, timeout=_FLUSH_SECONDS)
            if late:
                raise BrokerError(
                    f"cannot publish to {self._topic}: no answer in {_FLUSH_SECONDS} s"
                )

    def _failure(self, error: BaseException) -> BrokerError:
        return BrokerError(f"cannot publish to {self._topic}: {error!r}")

    def _note_outcome(self, sent: "asyncio.Future[object]") -> None:
        failed = self._unsent.pop(sent)
        # A refused batch leaves a gap in the producer's sequence numbers, which fails all after it.
        if not sent.cancelled() and (error := sent.exception()):
            self._usable = False
            failed(self._failure(error))

    async def _largest_record(self) -> int:
        if time.monotonic() > self._limit_expires:
            admin = AIOKafkaAdminClient(**self._connection.client_options())
            asked = ConfigResource(
                ConfigResourceType.TOPIC, self._topic, {"max.message.bytes": None}
            )
            # Where the setting cannot be read, the broker judges each record when it arrives.
            with suppress(KafkaError, BrokerError):
                await self._producer.partitions_for(self._topic)
                async with started(admin, self._connection):
                    (response,) = await admin.describe_configs([asked])
                for *_, settings in response.resources:
                    for _, value, *_ in settings:
                        self._limit = int(value)
            self._limit_expires = time.monotonic() + _LIMIT_KEPT_SECONDS
        return self._limit
