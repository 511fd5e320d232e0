"""Collecting outgoing records into batches, and knowing when the broker has them."""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache
from zlib import crc32

from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from stream_tagger.service.topics import Topic

Headers = Sequence[tuple[str, bytes]]

_BATCH_BYTES = 512_000
_FRAMING_BYTES = 160


@lru_cache(maxsize=2**17)
def java_hash(key: bytes) -> int:
    """The hash by which Java and aiokafka producers choose a partition."""
    return int(murmur2(key)) & 0x7FFFFFFF


PARTITIONERS: dict[str, Callable[[bytes], int]] = {"murmur2": java_hash, "crc32": crc32}


class Outbox:
    """`add` and `send` are for one task at a time; that is what keeps each partition's order."""

    def __init__(self, producer: AIOKafkaProducer, topics: dict[str, Topic]) -> None:
        self.topics = topics
        self._producer = producer
        self._open: dict[tuple[str, int], BatchBuilder] = {}
        self._full: list[tuple[tuple[str, int], BatchBuilder]] = []
        self._unacknowledged: set[asyncio.Future[object]] = set()

    def room(self, topic: str) -> int:
        """How many bytes of key, value and headers one record can have."""
        return self.topics[topic].max_bytes - _FRAMING_BYTES

    def add(
        self,
        topic: str,
        partition: int,
        key: bytes,
        value: bytes | None,
        timestamp: int | None = None,
        headers: Headers = (),
    ) -> None:
        place = topic, partition
        while True:
            batch = self._open.get(place)
            if batch is None:
                batch = self._open[place] = BatchBuilder(min(_BATCH_BYTES, self.room(topic)), 0)
            if batch.append(timestamp=timestamp, key=key, value=value, headers=list(headers)):
                return
            self._full.append((place, self._open.pop(place)))

    async def send(self) -> None:
        """Hand the batches to the producer. This waits only while the broker is behind."""
        batches, self._full, self._open = [*self._full, *self._open.items()], [], {}
        for (topic, partition), batch in batches:
            sent = await self._producer.send_batch(batch, topic, partition=partition)
            self._unacknowledged.add(sent)
            sent.add_done_callback(self._forget_if_delivered)

    def _forget_if_delivered(self, sent: "asyncio.Future[object]") -> None:
        # A failure stays, so that it stops the next checkpoint.
        if not sent.cancelled() and sent.exception() is None:
            self._unacknowledged.discard(sent)

    def in_flight(self) -> "list[asyncio.Future[object]]":
        return list(self._unacknowledged)

    async def deliver(self) -> None:
        await self.send()
        await acknowledged(self.in_flight())


async def acknowledged(batches: "list[asyncio.Future[object]]") -> None:
    for batch in batches:
        await asyncio.shield(batch)
