"""How far a group member has got in its partitions, when topics can be cut short or made again."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from stream_tagger.kafka import hooks
from stream_tagger.kafka.topics import Topic

logger = logging.getLogger(__name__)

_TOPIC_ID = "topic-id:"


class Offsets:
    def __init__(self, consumer: AIOKafkaConsumer, topics: Mapping[str, Topic]) -> None:
        self.next: dict[TopicPartition, int] = {}
        """The offset after the last record that was handled."""
        self.ends_at_start: dict[TopicPartition, int] = {}
        self.foreign_metadata: dict[TopicPartition, str] = {}
        """What another program or an earlier release stored with an offset."""
        self._consumer = consumer
        self._topics = topics
        self._gaps: list[tuple[TopicPartition, range]] = []

    async def load(self, parts: list[TopicPartition]) -> None:
        """Start from the group's offsets, unless they belong to an earlier topic of that name."""
        stored = await hooks.committed(self._consumer, parts)
        self.next = dict(await self._consumer.beginning_offsets(parts))
        self.ends_at_start = await self._consumer.end_offsets(parts)
        for part, (offset, metadata) in stored.items():
            topic_id = self._topics[part.topic].id
            if not (metadata or "").startswith(_TOPIC_ID):
                self.foreign_metadata[part] = metadata or ""
            elif topic_id and metadata not in (_TOPIC_ID, _TOPIC_ID + topic_id):
                # A commit can land just after the topic was made again.
                continue
            first, self.next[part] = self.next[part], offset
            self._skip_to(part, max(first, offset))

    def advance(self, part: TopicPartition, records: Sequence[ConsumerRecord]) -> None:
        self._skip_to(part, records[0].offset)
        self.next[part] = records[-1].offset + 1

    def _skip_to(self, part: TopicPartition, offset: int) -> None:
        if offset > self.next[part]:
            self._gaps.append((part, range(self.next[part], offset)))
        self.next[part] = offset

    def catch_up(self) -> None:
        """Pass transaction markers and deleted records. All fetched records must be handled."""
        for part in self.next:
            if (position := hooks.position(self._consumer, part)) is not None:
                self._skip_to(part, position)

    def lag(self, part: TopicPartition) -> int:
        """Count the offsets that can be read now, and are not handled."""
        end = self._consumer.last_stable_offset(part)
        return max((self.ends_at_start[part] if end is None else end) - self.next[part], 0)

    def unread(self, parts: Mapping[int, TopicPartition]) -> list[int]:
        """Give the keys of the partitions that have records which the consumer has not returned."""
        return [
            key
            for key, part in parts.items()
            if hooks.has_more(self._consumer, part, self.ends_at_start[part])
        ]

    async def count_deleted(self) -> int:
        """Log and count the records that the broker deleted before they were read."""
        if not self._gaps:
            return 0
        firsts = await self._consumer.beginning_offsets(list({part for part, _ in self._gaps}))
        gaps, self._gaps, total = self._gaps, [], 0
        for part, gap in gaps:
            if count := len(range(gap.start, min(gap.stop, firsts.get(part, 0)))):
                details = {"topic": part.topic, "partition": part.partition, "records": count}
                logger.error("%d records were deleted before they were read", count, extra=details)
                total += count
        return total

    def to_commit(
        self, unhandled: Iterable[ConsumerRecord]
    ) -> dict[TopicPartition, OffsetAndMetadata]:
        """Give the offsets to store, none of them past a record that is still `unhandled`."""
        offsets = self.next.copy()
        for record in unhandled:
            part = record.topic, record.partition
            if record.offset < offsets[part]:
                offsets[part] = record.offset
        return {
            part: OffsetAndMetadata(offset, _TOPIC_ID + self._topics[part.topic].id)
            for part, offset in offsets.items()
        }
