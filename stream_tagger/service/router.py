"""Decoding records, and getting each to its conversation's home exactly once, in order."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from stream_tagger.errors import BadInputError
from stream_tagger.events import check_id
from stream_tagger.formats import Format, Message
from stream_tagger.intake import conversation_of
from stream_tagger.service.logs import report_fault
from stream_tagger.service.outbox import PARTITIONERS, Outbox
from stream_tagger.service.outputs import Origin, Outputs
from stream_tagger.service.partition import Partition
from stream_tagger.service.settings import Settings
from stream_tagger.state import Position


class Arrival(NamedTuple):
    """A message at its conversation's home."""

    home: Partition
    position: Position
    origin: Origin
    conversation: str
    speaker: str | None
    message: Message


class _Forwarded(msgspec.Struct, array_like=True, gc=False):
    origin: Origin
    conversation: str
    speaker: str | None


_encode_forwarded = msgspec.msgpack.Encoder().encode
_decode_forwarded = msgspec.msgpack.Decoder(_Forwarded).decode


def in_time_order(partitions: Iterable[list[ConsumerRecord]]) -> list[ConsumerRecord]:
    """Merge partitions by timestamp, and keep the order of each.

    Kafka has no order across partitions, so this is the best there is for records without a key.
    On a tie the partition that was written to last goes first, as producers fill one at a time.
    """
    keyed = []
    for records in partitions:
        key = (-1, 0)
        for record in records:
            if record.timestamp > key[0]:
                key = (record.timestamp, -key[0])
            keyed.append((key, record))
    keyed.sort(key=lambda pair: pair[0])
    return [record for _, record in keyed]


class Router:
    def __init__(
        self,
        settings: Settings,
        form: Format,
        partitions: dict[int, Partition],
        outbox: Outbox,
        outputs: Outputs,
    ) -> None:
        self._inbox = settings.inbox_topic
        self._hash = PARTITIONERS[settings.partitioner]
        self._homes = outbox.topics[self._inbox].partitions
        self._decode = form.decode
        self._partitions = partitions
        self._outbox = outbox
        self._outputs = outputs

    def home_of(self, key: bytes) -> int:
        return self._hash(key) % self._homes

    def arrivals(self, records: list[ConsumerRecord], now: int) -> list[Arrival]:
        arrivals = []
        for record in records:
            origin = Origin(
                record.partition, record.offset, record.timestamp, record.key, record.value
            )
            try:
                route = self._from_inbox if record.topic == self._inbox else self._from_input
                if arrival := route(record, origin, now):
                    arrivals.append(arrival)
            except BadInputError as error:
                self._outputs.refuse(origin, error, record.topic)
            except Exception as error:  # no record may stall its partition
                self._outputs.refuse(origin, report_fault(error), record.topic)
        return arrivals

    def _from_input(self, record: ConsumerRecord, origin: Origin, now: int) -> Arrival | None:
        here = self._partitions[record.partition]
        here.next_input = record.offset + 1
        message = self._decode(record.value)
        conversation = conversation_of(message, "") or _key_text(record)
        speaker = _speaker_header(record) if record.headers else None
        key = conversation.encode()
        home = self.home_of(key)

        if home != here.number or key != record.key:
            if home == here.number:  # no earlier owner got past this record directly either
                here.direct_until = 0
            if home in self._partitions:
                self._partitions[home].expect_strays(now)
        elif not here.routed:
            if not here.first_sight(home, record.offset, record.timestamp):
                return None
            return Arrival(
                here, (here.next_inbox, record.offset), origin, conversation, speaker, message
            )

        value = _encode_forwarded(_Forwarded(origin, conversation, speaker))
        if len(value) + len(key) > self._outbox.room(self._inbox):
            raise BadInputError(f"the record is too large to forward to {self._inbox}", "too_large")
        self._outbox.add(self._inbox, home, key, value)
        self._outputs.metrics.forwarded += 1
        if home == here.number:
            here.last_forwarded = record.offset
        return None

    def _from_inbox(self, record: ConsumerRecord, _: Origin, now: int) -> Arrival | None:
        here = self._partitions[record.partition]
        here.next_inbox = record.offset + 1
        try:
            forwarded = _decode_forwarded(record.value or b"")
        except ValueError:
            raise BadInputError("only workers may write to this topic", "malformed") from None
        origin = forwarded.origin
        if origin.partition != here.number:
            here.last_stray = now
        if not here.first_sight(origin.partition, origin.offset, origin.timestamp):
            return None
        message = self._decode(origin.value)
        return Arrival(
            here, (here.next_inbox, -1), origin, forwarded.conversation, forwarded.speaker, message
        )


def _key_text(record: ConsumerRecord) -> str:
    if not record.key:
        raise BadInputError(
            "the record has neither a key nor a `conversation_id`", "no_conversation"
        )
    return _text("the record's key", record.key)


def _speaker_header(record: ConsumerRecord) -> str | None:
    value = dict(record.headers).get("speaker")
    return _text("the `speaker` header", value) if value else None


def _text(what: str, value: bytes) -> str:
    try:
        text = value.decode()
    except UnicodeError:
        raise BadInputError(f"{what} is not valid UTF-8", "malformed") from None
    check_id(what, text)
    return text
