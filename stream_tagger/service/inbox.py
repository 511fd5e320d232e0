"""Finding each record's conversation, and carrying it to that conversation's inbox partition."""

import zlib
from collections import defaultdict
from hashlib import blake2b
from itertools import islice

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from stream_tagger.errors import BadInputError, StateError
from stream_tagger.events import check_id
from stream_tagger.intake import conversation_of
from stream_tagger.kafka.outbox import PARTITIONERS, Outbox
from stream_tagger.service.outputs import CARRIED_HEADERS, Outputs, Record
from stream_tagger.service.partition import Partition
from stream_tagger.service.runtime import Runtime
from stream_tagger.service.upgrade import Forwarded

_ENVELOPE_BYTES = 64_000
_COMPRESSED = b"zlib"
_HOMES_CHECKED = 50


class _Envelope(msgspec.Struct, array_like=True, gc=False):
    """One record of the inbox. It holds many of the input, which saves most of the hop's cost."""

    source: str
    records: list[Record]


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Envelope).decode


class Router:
    def __init__(self, runtime: Runtime, outbox: Outbox, outputs: Outputs) -> None:
        name, self._inbox = runtime.plan.input, runtime.plan.inbox
        topic = outbox.topics[name]
        self.source = blake2b(f"{name} {topic.id}".encode(), digest_size=4).hexdigest()
        """Tells the input topic from others, and from an earlier one of its name."""
        self.sources = [TopicPartition(name, number) for number in range(topic.partitions)]
        self._hash = PARTITIONERS[runtime.settings.partitioner]
        self._homes = outbox.topics[self._inbox].partitions
        self._runtime, self._outbox, self._outputs = runtime, outbox, outputs

    def identify(self, fetched: list[ConsumerRecord]) -> list[Record]:
        """Give the records that name a conversation. The others become dead letters."""
        records, usual = [], self._runtime.format
        for found in fetched:
            record = Record(found.partition, found.offset, found.timestamp, found.key, found.value)
            try:
                form = usual
                if found.headers:
                    record.headers = {k: v for k, v in found.headers if v and k in CARRIED_HEADERS}
                    form = self._runtime.format_of(record.headers)
                    if speaker := record.headers.pop("speaker", None):
                        record.speaker = _text("the `speaker` header", speaker)
                named = conversation_of(form.decode(found.value), "")
                record.conversation = named or _text("the record's key", found.key)
                records.append(record)
            except Exception as error:  # no record may stall its partition
                self._outputs.refuse(record, error)
        return records

    def forward(self, fetched: list[ConsumerRecord]) -> None:
        homes: defaultdict[int, list[Record]] = defaultdict(list)
        hashed, count = self._hash, self._homes
        for record in self.identify(fetched):
            homes[hashed(record.conversation.encode()) % count].append(record)
        for home, records in homes.items():
            self._send(home, records)
            self._runtime.metrics.forwarded += len(records)

    def _send(self, home: int, records: list[Record]) -> None:
        value, room = _encode(_Envelope(self.source, records)), self._outbox.room(self._inbox)
        if len(records) > 1 and len(value) > min(room, _ENVELOPE_BYTES):
            self._send(home, records[: len(records) // 2])
            self._send(home, records[len(records) // 2 :])
        elif len(value) <= room:
            self._outbox.add(self._inbox, home, None, value)
        elif len(value := zlib.compress(value)) <= room:  # as its producer will have done
            self._outbox.add(self._inbox, home, _COMPRESSED, value)
        else:
            problem = f"the record is past the max.message.bytes of {self._inbox}"
            self._outputs.refuse(records[0], BadInputError(problem, "too_large"))

    def unpack(self, found: ConsumerRecord) -> tuple[str, list[Record]]:
        """Give the source and the records in one record of the inbox."""
        try:
            value = found.value or b""
            if found.key is not None and value[:1] == b"\x93":
                old = msgspec.msgpack.decode(value, type=Forwarded)
                return self.source, [Record(*old.origin, old.conversation, old.speaker)]
            envelope = _decode(zlib.decompress(value) if found.key == _COMPRESSED else value)
            return envelope.source, envelope.records
        except (ValueError, RecursionError, zlib.error):
            record = Record(found.partition, found.offset, found.timestamp, found.key, found.value)
            error = BadInputError("only workers may write to this topic", "malformed")
            self._outputs.refuse(record, error, self._inbox)
            return self.source, []

    def check_homes(self, partition: Partition) -> None:
        """Raise `StateError` if the partition holds conversations that we would send elsewhere."""
        for conversation in islice(partition.live, _HOMES_CHECKED):
            if self._hash(conversation.encode()) % self._homes != partition.number:
                raise StateError(
                    f"{self._runtime.plan.changelog} holds live conversations that were placed "
                    "under another --partitioner, --trust-keys or number of its partitions. "
                    "Go back to that until they end, or delete the topic to drop their context"
                )


def _text(what: str, value: bytes | None) -> str:
    if not value:
        raise BadInputError(
            "the record has neither a key nor a `conversation_id`", "no_conversation"
        )
    try:
        text = value.decode()
    except UnicodeError:
        raise BadInputError(f"{what} is not valid UTF-8", "malformed") from None
    check_id(what, text)
    return text
