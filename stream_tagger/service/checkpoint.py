"""Making progress durable. The order of the steps is what the delivery promise rests on."""

import asyncio
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError
from aiokafka.structs import OffsetAndMetadata

from stream_tagger.kafka.lifecycle import generation
from stream_tagger.service.changelog import Changelog
from stream_tagger.service.outbox import acknowledged
from stream_tagger.service.table import Changes


@dataclass
class Checkpoint:
    """A snapshot, taken between two batches, that is written while labelling goes on."""

    consumer: AIOKafkaConsumer
    generation: int
    changelog: Changelog
    outputs: "list[asyncio.Future[object]]"
    changes: list[tuple[int, bytes, Changes]]
    """For each partition, its number, its owner and what changed."""
    offsets: dict[TopicPartition, OffsetAndMetadata]

    async def run(self) -> None:
        # A state that is stored makes a replay skip its records, so their labels come first.
        await self.await_outputs()
        # A commit keeps records from being read again, so their states come first.
        await self.store_states()
        await self.commit_offsets()
        # A replay needs the states of ended conversations, and only the owner's commit succeeds.
        await self.delete_states()

    async def await_outputs(self) -> None:
        await acknowledged(self.outputs)

    async def store_states(self) -> None:
        for number, owner, changes in self.changes:
            await self.changelog.write_states(number, owner, changes.states)
        await self.changelog.deliver()

    async def commit_offsets(self) -> None:
        # Kafka takes a commit from a member that was thrown out, if the group is empty by then.
        if generation(self.consumer) != self.generation:
            raise CommitFailedError("the group went on without this worker")
        if self.offsets:
            await self.consumer.commit(self.offsets)

    async def delete_states(self) -> None:
        for number, _, changes in self.changes:
            await self.changelog.write_tombstones(number, changes.tombstones)
        await self.changelog.deliver()
