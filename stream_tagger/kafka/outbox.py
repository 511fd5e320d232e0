"""Sending records in batches, in order, and knowing when the broker has them."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from zlib import crc32

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from stream_tagger.kafka.hooks import OutgoingRecord, fill, take_back
from stream_tagger.kafka.topics import Topic

logger = logging.getLogger(__name__)

Headers = list[tuple[str, bytes]]
Delivery = asyncio.Future[None]
_Place = tuple[str, int]

NO_HEADERS: Headers = []
_BATCH_BYTES = 512_000
_FRAMING_BYTES = 200
_UNSENT_BYTES = 8_000_000
_RETRY_SECONDS = 0.5


@lru_cache(maxsize=2**17)
def java_hash(key: bytes) -> int:
    """The hash by which Java and aiokafka producers choose a partition."""
    return int(murmur2(key)) & 0x7FFFFFFF


PARTITIONERS: dict[str, Callable[[bytes], int]] = {"murmur2": java_hash, "crc32": crc32}


class Outbox:
    """A partition has one batch in flight, and a refused batch is sent again until it is taken.

    So no record ever overtakes another. `producer` must be idempotent, and used for nothing else.
    `on_refusal` is called for each failed attempt.
    """

    def __init__(
        self,
        producer: AIOKafkaProducer,
        topics: Mapping[str, Topic],
        on_refusal: Callable[[], None],
    ) -> None:
        self.topics = topics
        self._producer = producer
        self._on_refusal = on_refusal
        self._waiting: dict[_Place, list[OutgoingRecord]] = {}
        self._latest: dict[_Place, Delivery] = {}
        self._unsent_bytes = 0

    def room(self, topic: str) -> int:
        """How many bytes of key, value and headers one record can have."""
        return self.topics[topic].max_bytes - _FRAMING_BYTES

    def add(
        self,
        topic: str,
        partition: int,
        key: bytes | None,
        value: bytes | None,
        headers: Headers = NO_HEADERS,
    ) -> None:
        """Queue a record. Sending starts as soon as the caller yields to the event loop."""
        place = topic, partition
        records = self._waiting.get(place)
        if records is None:
            records = self._waiting[place] = []
            self._latest[place] = asyncio.create_task(self._deliver(place, self._latest.get(place)))
        records.append((key, value, headers))
        self._unsent_bytes += len(value or b"")

    def in_flight(self) -> list[Delivery]:
        """Give what `acknowledged` has to wait for, to cover every record added so far."""
        return list(self._latest.values())

    async def keep_up(self) -> None:
        """Wait if the broker is far behind."""
        if self._unsent_bytes > _UNSENT_BYTES:
            await acknowledged(self.in_flight())

    def cancel(self) -> None:
        """Give up what is not yet delivered."""
        for delivery in self._latest.values():
            delivery.cancel()

    async def _deliver(self, place: _Place, before: Delivery | None) -> None:
        if before:
            await before
            del before
        records, start, last_problem = self._waiting.pop(place), 0, ""
        topic, partition = place
        while start < len(records):
            batch = BatchBuilder(min(_BATCH_BYTES, self.room(topic)), 0)
            size = fill(batch, records[start:], time.time_ns() // 1_000_000)
            sent = None
            try:
                sent = await self._producer.send_batch(batch, topic, partition=partition)
                await sent
            except KafkaError as error:
                if sent:
                    take_back(self._producer, TopicPartition(*place), batch.record_count())
                self._on_refusal()
                if last_problem != (last_problem := type(error).__name__):
                    details = {"topic": topic, "partition": partition, "cause": last_problem}
                    logger.warning("the broker refused a batch; trying again", extra=details)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                start += batch.record_count()
                self._unsent_bytes -= size


async def acknowledged(deliveries: Iterable[Delivery]) -> None:
    """Wait until the broker has the records. Cancelling the wait does not stop their delivery."""
    for delivery in deliveries:
        await asyncio.shield(delivery)
