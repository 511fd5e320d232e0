"""An async client for dialogue managers: publish utterances, and subscribe to labels."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Any, Self

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from stream_tagger.errors import BadInputError, BrokerError
from stream_tagger.kafka.connection import Connection, Topics
from stream_tagger.kafka.lifecycle import started
from stream_tagger.labels import Label
from stream_tagger.tagger import EventLike, checked_event

_REMEMBERED_LABELS = 200_000
_LOOK_BACK = 20_000
"""To know repeats, a resumed subscriber reads this many labels before each offset."""
_COMMIT_SECONDS = 0.5

_decode_json, _decode_msgpack = (
    msgspec.json.Decoder(Label).decode,
    msgspec.msgpack.Decoder(Label).decode,
)


class Client:
    """Use it with `async with`. Leaving waits until all that was published is delivered."""

    def __init__(
        self,
        broker: str | Connection = "localhost:9092",
        *,
        topics: Topics | None = None,
        msgpack: bool = False,
    ) -> None:
        self._connection = Connection(broker) if isinstance(broker, str) else broker
        self._topics = topics or Topics()
        self._encode = msgspec.msgpack.encode if msgpack else msgspec.json.encode
        self._resources = AsyncExitStack()
        self._failure: BaseException | None = None

    async def __aenter__(self) -> Self:
        producer = AIOKafkaProducer(**self._connection.client_options(), enable_idempotence=True)
        self._producer = await self._resources.enter_async_context(
            started(producer, self._connection)
        )
        return self

    async def __aexit__(self, *exception: object) -> None:
        async with self._resources:
            if exception[0] is None:
                await self.flush()

    async def publish(self, event: EventLike, **fields: Any) -> None:
        """Queue one event, given as text with any fields of `Utterance`, or whole."""
        utterance = checked_event(event, fields)
        if utterance.conversation_id in (None, ""):
            raise BadInputError("the event needs a `conversation_id`")
        await self.publish_message(self._encode(utterance), str(utterance.conversation_id))

    async def publish_message(
        self, message: bytes | Mapping[str, Any], conversation_id: str, speaker: str | None = None
    ) -> None:
        """Queue a recogniser's message as it is, for workers that run with its `--format`."""
        payload = message if isinstance(message, bytes) else msgspec.json.encode(message)
        headers = None if speaker is None else [("speaker", speaker.encode())]
        with self._delivery_errors():
            sent = await self._producer.send(
                self._topics.utterances, payload, conversation_id.encode(), headers=headers
            )
        sent.add_done_callback(self._note_failure)

    async def flush(self) -> None:
        """Wait until the broker has all that was published."""
        with self._delivery_errors():
            await asyncio.wait_for(self._producer.flush(), 60)
            await asyncio.sleep(0)  # lets the last callbacks run

    def _note_failure(self, sent: "asyncio.Future[object]") -> None:
        self._failure = self._failure or (None if sent.cancelled() else sent.exception())

    @contextmanager
    def _delivery_errors(self) -> Iterator[None]:
        try:
            yield
            if failure := self._failure:
                self._failure = None
                raise failure
        except (KafkaError, TimeoutError) as error:
            raise BrokerError(f"cannot publish to {self._topics.utterances}: {error!r}") from None

    async def subscribe(
        self,
        *groups: str,
        name: str | None = None,
        from_start: bool = False,
        interims: bool = False,
    ) -> "Subscription":
        """Follow the labels that have a segment in any of `groups`, or all labels.

        Subscribers that share a `name` share the conversations, and resume where they left off.
        Otherwise labels come from now on, or with `from_start` from the oldest that Kafka holds.
        """
        topics = [self._topics.labels, *[self._topics.interims] * interims]
        consumer = AIOKafkaConsumer(
            **self._connection.client_options(),
            group_id=name,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            metadata_max_age_ms=5000,
            heartbeat_interval_ms=1000,
        )
        subscription = Subscription(consumer, groups, named=name is not None, from_start=from_start)
        await self._resources.enter_async_context(started(consumer, self._connection))
        if missing := set(topics) - await consumer.topics():
            raise BrokerError(
                f"there is no topic {missing.pop()}: start `stream-tagger serve` first"
            )
        self._resources.push_async_callback(subscription.commit)
        await subscription.begin(topics)
        return subscription


class Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    """An async iterator of labels without repeats. Asking for a label marks the last as handled."""

    def __init__(
        self, consumer: AIOKafkaConsumer, groups: Iterable[str], named: bool, from_start: bool
    ) -> None:
        self._consumer = consumer
        self._groups = set(groups)
        self._named, self._from_start = named, from_start
        self._seen: OrderedDict[str, None] = OrderedDict()
        self._handled: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._ready = asyncio.Event()
        self._labels = self._read()

    async def begin(self, topics: list[str]) -> None:
        self._consumer.subscribe(topics, listener=self if self._named else None)
        if self._named:
            await self._ready.wait()
            return
        while not {part.topic for part in self._consumer.assignment()} >= set(topics):
            await asyncio.sleep(0.01)
        await self.on_partitions_assigned(self._consumer.assignment())

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        self._ready.clear()
        await self.commit()

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        try:
            self._handled, self._committed = {}, {}
            parts = list(assigned)
            first = await self._consumer.beginning_offsets(parts) if parts else {}
            start = (
                first if self._from_start or not parts else await self._consumer.end_offsets(parts)
            )
            for part in parts:
                committed = await self._consumer.committed(part) if self._named else None
                self._handled[part] = start[part] if committed is None else committed
                look_back = 0 if committed is None else _LOOK_BACK
                self._consumer.seek(part, max(self._handled[part] - look_back, first[part]))
            await self.commit()
        finally:
            self._ready.set()

    async def commit(self) -> None:
        """Store how far the labels are handled. It also happens twice a second and on leaving."""
        if self._named and self._handled != self._committed:
            handled = self._handled.copy()
            # After a rebalance the partition's new owner carries on from the commit before.
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(self._consumer.commit(handled), 5)
                self._committed = handled

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Label:
        return await anext(self._labels)

    async def _read(self) -> AsyncIterator[Label]:
        clock = asyncio.get_running_loop().time
        commit_at = clock()
        while True:
            fetched = await self._consumer.getmany(
                timeout_ms=int(_COMMIT_SECONDS * 1000), max_records=500
            )
            await self._ready.wait()
            for part, records in fetched.items():
                for record in records:
                    if part not in self._handled:
                        break
                    label = (_decode_json if record.value.startswith(b"{") else _decode_msgpack)(
                        record.value
                    )
                    if self._is_new(label) and record.offset >= self._handled[part]:
                        yield label
                    if record.offset >= self._handled.get(part, record.offset + 1):
                        self._handled[part] = record.offset + 1
            if clock() >= commit_at:
                await self.commit()
                commit_at = clock() + _COMMIT_SECONDS

    def _is_new(self, label: Label) -> bool:
        wanted = not self._groups or any(
            segment.group in self._groups for segment in label.segments
        )
        if not wanted or label.id in self._seen:
            return False
        self._seen[label.id] = None
        if len(self._seen) > _REMEMBERED_LABELS:
            self._seen.popitem(last=False)
        return True
