"""Merging a topic's partitions by timestamp, across fetches.

Kafka has no order across partitions, so this is the best there is for a conversation whose records
are spread over several. Nothing waits for records that have not been published yet.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter

from aiokafka import ConsumerRecord

_Key = tuple[int, int]
"""The partition's latest timestamp so far, and the one before it, negated.

On a tie the partition that was written to last goes first, as producers fill one at a time.
"""
_START: _Key = (-1, 0)
_HELD_BYTES = 512_000
_key = itemgetter(0)


class TimeOrder:
    def __init__(self) -> None:
        self.full: set[int] = set()
        """Partitions that are so far ahead that they should not be fetched for now."""
        self._held: list[tuple[_Key, ConsumerRecord]] = []
        self._latest: dict[int, _Key] = {}

    def held(self) -> Iterator[ConsumerRecord]:
        return (record for _, record in self._held)

    def merge(
        self, fetched: Mapping[int, list[ConsumerRecord]], unfinished: Iterable[int]
    ) -> list[ConsumerRecord]:
        """Give the records that nothing older can follow, keeping each partition's order.

        `unfinished` names the partitions that have more records waiting at the broker.
        """
        held = self._held
        for partition, records in fetched.items():
            key = self._latest.get(partition, _START)
            for record in records:
                if record.timestamp > key[0]:
                    key = (record.timestamp, -key[0])
                held.append((key, record))
            self._latest[partition] = key
        held.sort(key=_key)
        limit = min((self._latest.get(partition, _START) for partition in unfinished), default=None)
        count = len(held) if limit is None else bisect_right(held, limit, key=_key)
        self._held, self.full = held[count:], set()
        if self._held:
            sizes: Counter[int] = Counter()
            for _, record in self._held:
                sizes[record.partition] += record.serialized_value_size + 100
            self.full = {partition for partition, size in sizes.items() if size > _HELD_BYTES}
        elif limit is None:
            # One record from the future must not put its partition last for good.
            self._latest.clear()
        return [record for _, record in held[:count]]
