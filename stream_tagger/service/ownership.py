"""The partitions that this worker owns: taking them over, and checkpointing them."""

import asyncio
from collections.abc import Callable

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.structs import OffsetAndMetadata

from stream_tagger.errors import StateError
from stream_tagger.kafka.lifecycle import generation
from stream_tagger.service.changelog import Changelog
from stream_tagger.service.checkpoint import Checkpoint
from stream_tagger.service.outbox import Outbox
from stream_tagger.service.partition import Committed, Partition
from stream_tagger.service.settings import Settings
from stream_tagger.service.topics import MAX_INPUT_PARTITIONS

_HOMES_CHECKED = 50


class Ownership:
    def __init__(
        self,
        settings: Settings,
        admin: AIOKafkaAdminClient,
        consumer: AIOKafkaConsumer,
        outbox: Outbox,
        changelog: Changelog,
        progress: Callable[[], None],
    ) -> None:
        self.partitions: dict[int, Partition] = {}
        self._settings = settings
        self._admin = admin
        self._consumer = consumer
        self._outbox = outbox
        self._changelog = changelog
        self._progress = progress
        self._assigned: set[TopicPartition] = set()
        self._generation = -1
        self._writing: asyncio.Task[None] | None = None

    def input_of(self, number: int) -> TopicPartition:
        return TopicPartition(self._settings.topics.utterances, number)

    def inbox_of(self, number: int) -> TopicPartition:
        return TopicPartition(self._settings.inbox_topic, number)

    def next_offsets(self, partition: Partition) -> dict[TopicPartition, int]:
        """A partition that was added to the input topic later has no inbox."""
        both = {
            self.input_of(partition.number): partition.next_input,
            self.inbox_of(partition.number): partition.next_inbox,
        }
        return {part: offset for part, offset in both.items() if part in self._assigned}

    async def take_over(
        self, assigned: set[TopicPartition], home_of: Callable[[bytes], int]
    ) -> None:
        """Load the assigned partitions, keeping any that no one else has committed since we did."""
        self._assigned, self._generation = assigned, generation(self._consumer)
        numbers = sorted({part.partition for part in assigned})
        if numbers and numbers[-1] >= MAX_INPUT_PARTITIONS:
            raise StateError(
                f"the input topic has more partitions than the limit of {MAX_INPUT_PARTITIONS}"
            )
        before = self.partitions.copy()
        self.partitions.clear()
        if not assigned:
            return
        stored = await self._admin.list_consumer_group_offsets(
            self._settings.consumer_group, partitions=list(assigned)
        )
        firsts = await self._consumer.beginning_offsets(list(assigned))
        ends = await self._consumer.end_offsets(list(assigned))

        def resume_at(part: TopicPartition) -> int:
            return int(max(stored[part].offset, firsts[part])) if part in assigned else 0

        fresh = {}
        for number in numbers:
            inbox, source = self.inbox_of(number), self.input_of(number)
            committed = (
                Committed.decode(stored[inbox].metadata or "") if inbox in assigned else Committed()
            )
            kept = before.get(number)
            if kept and kept.table.owner == committed.owner:
                kept.waiting = []
                self.partitions[number] = kept
                continue
            partition = Partition(number, committed, resume_at(source), resume_at(inbox))
            partition.direct_until = 0 if committed.clean else ends.get(source, 0)
            self.partitions[number] = partition
            if inbox in assigned:
                fresh[number] = partition
        del before
        if fresh:
            tables = {number: partition.table for number, partition in fresh.items()}
            await self._changelog.recover(self._settings.connection, tables, self._progress)
        for partition in fresh.values():
            self._check_homes(partition, home_of)
            partition.clock = partition.table.latest_touch()
        for partition in self.partitions.values():
            for part, offset in self.next_offsets(partition).items():
                self._consumer.seek(part, offset)
        # Marks the partitions as in use before any label goes out.
        await self.checkpoint()

    def _check_homes(self, partition: Partition, home_of: Callable[[bytes], int]) -> None:
        sample = partition.table.untouched_since(2**63, _HOMES_CHECKED)
        if any(home_of(conversation.encode()) != partition.number for conversation in sample):
            topic = self._settings.state_topic
            raise StateError(
                f"{topic} holds live conversations that were placed under another --partitioner or "
                "number of its partitions. Go back to that until they end, "
                "or delete the topic to drop their context"
            )

    @property
    def is_writing(self) -> bool:
        """Whether a checkpoint is under way. Raises if the last one failed."""
        if self._writing and self._writing.done():
            self._writing.result()
            return False
        return self._writing is not None

    def begin_checkpoint(self, clean: bool = False) -> asyncio.Task[None]:
        """Call only between batches, with the outbox sent and no checkpoint under way."""
        offsets, changes = {}, []
        for number, partition in self.partitions.items():
            for part, offset in self.next_offsets(partition).items():
                metadata = (
                    partition.committed(clean).encode() if part == self.inbox_of(number) else ""
                )
                offsets[part] = OffsetAndMetadata(offset, metadata)
            changes.append(
                (number, partition.table.owner, partition.table.take_changes(partition.position))
            )
        checkpoint = Checkpoint(
            self._consumer,
            self._generation,
            self._changelog,
            self._outbox.in_flight(),
            changes,
            offsets,
        )
        self._writing = asyncio.create_task(self._write(checkpoint))
        self._writing.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._writing

    async def _write(self, checkpoint: Checkpoint) -> None:
        await checkpoint.run()
        self._progress()

    async def checkpoint(self, clean: bool = False) -> None:
        if self._writing:
            await self._writing
        await self.begin_checkpoint(clean)
        for partition in self.partitions.values():
            partition.committed_routed = partition.routed

    def abandon(self) -> None:
        if self._writing:
            self._writing.cancel()
