"""The labels on Kafka as an async iterator, without repeats or stale interims."""

import logging
from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple, Self

import msgspec
from aiokafka import ConsumerRecord

from stream_tagger.kafka.reader import Reader
from stream_tagger.labels import Label

_REMEMBERED = 200_000
_SAME_SEND_MS = 500
"""An interim written this long after a final belongs to a new call under the same id."""

_decode_json = msgspec.json.Decoder(Label).decode
_decode_msgpack = msgspec.msgpack.Decoder(Label).decode
_log = logging.getLogger(__name__)


class _Final(NamedTuple):
    seq: int
    timestamp: int


class Subscription:
    """An async iterator of labels. Asking for a label marks the one before it as handled.

    A wait that is cancelled or times out loses nothing, and the subscription goes on.
    """

    def __init__(self, reader: Reader, groups: Iterable[str], interims: bool) -> None:
        self.skipped = 0
        """How many records were skipped because they are not labels."""
        self.timestamp = 0.0
        """When the latest label was written to Kafka, in seconds since the epoch."""
        self._reader = reader
        self._groups = set(groups)
        self._interims = interims
        self._given: OrderedDict[str, tuple[int, int] | None] = OrderedDict()
        """Label ids, with the partition and offset of those that were only read on resuming."""
        self._finals: OrderedDict[str, _Final] = OrderedDict()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Label:
        while True:
            while taken := self._reader.take():
                record, is_new = taken
                label = self._decode(record, is_new)
                if label and self._admit(label, record, is_new) and is_new:
                    self.timestamp = record.timestamp / 1000
                    return label
            await self._reader.fill()

    async def commit(self) -> None:
        """Store how far the labels are handled. It also happens twice a second and on leaving."""
        await self._reader.commit()

    def _decode(self, record: ConsumerRecord, is_new: bool) -> Label | None:
        value = record.value or b""
        try:
            return (_decode_json if value.startswith(b"{") else _decode_msgpack)(value)
        except (ValueError, TypeError, RecursionError):
            self.skipped += is_new
            if is_new and self.skipped.bit_count() == 1:  # ever more rarely, to spare the log
                _log.warning(
                    "skipped a record that is not a label, at %s partition %d offset %d; %d so far",
                    *(record.topic, record.partition, record.offset, self.skipped),
                )
            return None

    def _admit(self, label: Label, record: ConsumerRecord, is_new: bool) -> bool:
        # A record that the reader first took for an old one is no repeat of itself.
        place = record.partition, record.offset
        if self._given.get(label.id, place) != place:
            return False
        if self._interims and self._is_overtaken(label, record.timestamp):
            return False
        if self._groups and not any(segment.group in self._groups for segment in label.segments):
            return False
        self._given[label.id] = None if is_new else place
        if len(self._given) > _REMEMBERED:
            self._given.popitem(last=False)
        return True

    def _is_overtaken(self, label: Label, timestamp: int) -> bool:
        """Interims and finals have a topic each, and Kafka keeps no order between topics."""
        if label.final:
            self._finals[label.conversation_id] = _Final(label.seq, timestamp)
            self._finals.move_to_end(label.conversation_id)
            if len(self._finals) > _REMEMBERED:
                self._finals.popitem(last=False)
            return False
        final = self._finals.get(label.conversation_id)
        return bool(
            final and label.seq <= final.seq and timestamp <= final.timestamp + _SAME_SEND_MS
        )
