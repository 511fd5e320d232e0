"""Every use of aiokafka's private parts. Faust's are in `service.hooks`.

Its version is pinned, and tests/service/test_hooks.py fails if the pin or one of these moves.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition, conn
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer import fetcher
from aiokafka.errors import AuthenticationFailedError, UnknownTopicOrPartitionError
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol import types as wire
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy
from aiokafka.structs import OffsetAndMetadata

OutgoingRecord = tuple[bytes | None, bytes | None, list[tuple[str, bytes]]]
"""The key, the value and the headers."""


def generation(consumer: AIOKafkaConsumer) -> int:
    """The group generation that the consumer would commit under; -1 once it is thrown out."""
    return int(consumer._coordinator.generation)


def raise_group_error(consumer: AIOKafkaConsumer) -> None:
    """Raise what kept the consumer from joining its group, which then tries again."""
    consumer._coordinator.check_errors()


async def committed(
    consumer: AIOKafkaConsumer, parts: list[TopicPartition]
) -> dict[TopicPartition, OffsetAndMetadata]:
    """Give the group's offsets with their metadata, in one request. Unset ones are left out."""
    return dict(await consumer._coordinator.fetch_committed_offsets(parts))


def position(consumer: AIOKafkaConsumer, part: TopicPartition) -> int | None:
    """Give the next offset to fetch, without waiting for the broker if it is not known."""
    state = consumer._subscription.subscription.assignment.state_value(part)
    return state.position if state.has_valid_position else None


def has_more(consumer: AIOKafkaConsumer, part: TopicPartition, known_end: int) -> bool:
    """Tell whether the last fetch, or else `known_end`, showed records past the position."""
    state = consumer._subscription.subscription.assignment.state_value(part)
    return bool((state._position or 0) < (known_end if state.lso is None else state.lso))


def on_new_metadata(consumer: AIOKafkaConsumer, listener: Callable[[], object]) -> None:
    """Call `listener` at each refresh, which a fetch from a missing topic also brings about."""
    consumer._client.cluster.add_listener(lambda _: listener())


def take_back(producer: AIOKafkaProducer, part: TopicPartition, records: int) -> None:
    """Reuse the sequence numbers of a failed batch, or the broker would refuse all later ones."""
    producer._txn_manager.increment_sequence_number(part, -records)


def fill(batch: BatchBuilder, records: Iterable[OutgoingRecord], timestamp: int) -> int:
    """Add records to an empty batch until it is full, and give the bytes of their values.

    `BatchBuilder.append` costs as much again as the compiled builder under it.
    """
    append, count, size = batch._builder.append, 0, 0
    for key, value, headers in records:
        if append(count, timestamp, key, value, headers) is None:
            break
        count += 1
        size += len(value or b"")
    batch._relative_offset = count
    return size


def abandon(client: AIOKafkaConsumer | AIOKafkaProducer) -> Awaitable[None]:
    """Close a client whose own tasks would retry for ever, as they do with the broker gone."""
    is_producer = isinstance(client, AIOKafkaProducer)
    for part in (client._sender,) if is_producer else (client._coordinator, client._fetcher):
        for task in vars(part).values() if part else ():
            if isinstance(task, asyncio.Task):
                task.cancel()
    closing: Awaitable[None] = (client.client if is_producer else client._client).close()
    return closing


class _OAuthAuthenticator(conn.OAuthAuthenticator):  # type: ignore[misc]
    async def step(self, payload: bytes | None) -> Any:
        if payload:
            raise AuthenticationFailedError(f"the broker refused the token: {payload[:200]!r}")
        return await super().step(payload)


def notice_refused_tokens() -> None:
    """Otherwise the broker's refusal is taken for success, and a later request fails obscurely."""
    conn.OAuthAuthenticator = _OAuthAuthenticator


# Topic ids. aiokafka stops at version 5 of the Metadata request, and they came with version 10.

_TEXT, _NUMBERS = wire.CompactString("utf-8"), wire.CompactArray(wire.Int32)
_ID, _TAGS = (("id_high", wire.Int64), ("id_low", wire.Int64)), ("tags", wire.TaggedFields)


class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _BROKER = ("node", wire.Int32), ("host", _TEXT), ("port", wire.Int32), ("rack", _TEXT), _TAGS
    _PARTITION = (
        ("error", wire.Int16),
        *((name, wire.Int32) for name in ("number", "leader", "epoch")),
        *((name, _NUMBERS) for name in ("replicas", "in_sync", "offline")),
        _TAGS,
    )
    _TOPIC = (
        *(("error", wire.Int16), ("name", _TEXT), *_ID, ("internal", wire.Boolean)),
        *(("partitions", wire.CompactArray(*_PARTITION)), ("operations", wire.Int32), _TAGS),
    )
    SCHEMA = wire.Schema(
        *(("throttle", wire.Int32), ("brokers", wire.CompactArray(*_BROKER)), ("cluster", _TEXT)),
        *(("controller", wire.Int32), ("topics", wire.CompactArray(*_TOPIC))),
    )


class _MetadataStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _MetadataResponse
    SCHEMA = wire.Schema(
        ("topics", wire.CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        *((name, wire.Boolean) for name in ("create", "cluster_operations", "topic_operations")),
        _TAGS,
    )


class _MetadataRequest(Request[_MetadataStruct]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def build(self, struct: Any) -> Any:
        return struct([(0, 0, name, {}) for name in self._names], False, False, False, {})


async def topic_ids(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, str]:
    """Give the id of each topic that exists. A topic that is made again gets another.

    The id is empty if the broker has none, as before Kafka 2.8.
    """
    try:
        response = await admin._send_request(_MetadataRequest(names))
    except NotImplementedError:
        return dict.fromkeys(names, "")
    return {
        name: f"{high % 2**64:016x}{low % 2**64:016x}" if high or low else ""
        for error, name, high, low, *_ in response.topics
        if error != UnknownTopicOrPartitionError.errno
    }


# Header names that are not UTF-8. The compiled parser raises on one, so that fetch is read again
# by the parser in Python, from bytes whose slices decode without raising.


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _LenientBytes(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientRecords(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> _DefaultRecordBatchPy:
        batch = _DefaultRecordBatchPy(self._next_slice)
        self._cache_next()
        batch._maybe_uncompress()
        batch._buffer = _LenientBytes(batch._buffer)
        return batch


class _KeptRecords:
    """The compiled parser, and the bytes that it would not give back."""

    def __init__(self, data: bytes) -> None:
        records = MemoryRecords(data)
        self.data, self.size_in_bytes = data, records.size_in_bytes
        self.has_next, self.next_batch = records.has_next, records.next_batch


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    _records: Any
    _aborted_transactions: list[tuple[int, int]]

    def __iter__(self) -> Iterator[ConsumerRecord]:
        """Spare each record a call of `__next__`."""
        records: Iterator[ConsumerRecord] = self._records_iterator
        return records

    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        aborted = self._aborted_transactions.copy()
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            unread = self.next_fetch_offset
            self._records, self._check_crcs = _LenientRecords(self._records.data), False
            self._aborted_transactions, self._aborted_producers = aborted, set[int]()
            yield from (record for record in super()._unpack_records() if record.offset >= unread)


def accept_any_header_name() -> None:
    """Otherwise one header name that is not UTF-8 fails every fetch of its partition, for ever."""
    fetcher.MemoryRecords, fetcher.PartitionRecords = _KeptRecords, _PartitionRecords


def before_each_fetch(consumer: AIOKafkaConsumer, wait: Callable[[], Awaitable[None]]) -> None:
    """Hold each fetch back until `wait` returns. aiokafka sends one as soon as the last is read."""
    send = consumer._client.send

    async def send_when_due(node: int, request: Any, **options: Any) -> Any:
        if isinstance(request, FetchRequest):
            await wait()
        return await send(node, request, **options)

    consumer._client.send = send_when_due


# Fetch sessions, which came with version 7 of the Fetch request.

_LAST_EPOCH = 2**31 - 1


class _FetchSession(NamedTuple):
    id: int = 0
    epoch: int = 0
    offsets: dict[tuple[str, int], int] = {}


def use_fetch_sessions(consumer: AIOKafkaConsumer) -> None:
    """Name only the partitions that moved in each fetch, and hear only of those with news.

    At light load, most of a fetch's cost is otherwise in listing the idle ones.
    """
    send, sessions = consumer._client.send, defaultdict[int, _FetchSession](_FetchSession)

    async def send_in_session(node: int, request: Any, **options: Any) -> Any:
        if not isinstance(request, FetchRequest):
            return await send(node, request, **options)
        session, topics, build = sessions[node], request.topics, request.build
        sessions[node] = _FetchSession(session.id)  # after any failure, replace the session
        offsets = {(topic, p[0]): p[1] for topic, parts in topics for p in parts}

        def build_changes(version: Any) -> Any:
            if version.API_VERSION < 7:
                return build(version)
            request._topics = [
                (topic, moved)
                for topic, parts in topics
                if (moved := [p for p in parts if session.offsets.get((topic, p[0])) != p[1]])
            ]
            struct = build(version)
            struct.session_id, struct.session_epoch = session.id, session.epoch
            struct.forgotten_topics_data = [(t, [p]) for t, p in session.offsets.keys() - offsets]
            return struct

        request.build = build_changes
        response = await send(node, request, **options)
        del request.build
        # A broker with no room for a session gives no id, and every fetch is then a full one.
        if getattr(response, "session_id", 0) and not response.error_code:
            sessions[node] = _FetchSession(
                response.session_id, session.epoch % _LAST_EPOCH + 1, offsets
            )
        request._topics = topics
        return response

    consumer._client.send = send_in_session
