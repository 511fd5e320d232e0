"""Creating the topics that are missing, and learning their sizes."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from stream_tagger.errors import BrokerError
from stream_tagger.service.settings import Settings

MAX_INPUT_PARTITIONS = 128
"""The marks of this many forwarding partitions fit in a commit's 4 KB of metadata."""

_KAFKA_DEFAULT_BYTES = 1_048_588
_SMALLEST_USABLE_BYTES = 1024
_SMALLEST_STATE_BYTES = 262_144


class Topic(NamedTuple):
    partitions: int
    max_bytes: int


def _state_config(settings: Settings) -> dict[str, str]:
    """Small segments get compacted soon, which keeps recovery short."""
    return {
        "cleanup.policy": "compact",
        "segment.bytes": str(16 * 2**20),
        "segment.ms": str(min(max(settings.idle_ms, 1000), 600_000)),
        "min.cleanable.dirty.ratio": "0.2",
        # Tombstones are too small to reach that ratio by themselves.
        "max.compaction.lag.ms": str(settings.idle_ms),
        # Until a deleted conversation would have expired, its tombstone outranks late writes.
        "delete.retention.ms": str(settings.idle_ms),
    }


async def prepare_topics(
    admin: AIOKafkaAdminClient, settings: Settings, group_topics: Iterable[str]
) -> dict[str, Topic]:
    topics, state, inbox = settings.topics, settings.state_topic, settings.inbox_topic
    public = [topics.utterances, topics.labels, topics.interims, topics.dead_letters, *group_topics]
    names = [*public, state, inbox]
    # Asking for a topic by name could make the broker create it, with the wrong settings.
    counts = await _partition_counts(admin)
    homes = (
        counts.get(state) or counts.get(inbox) or counts.get(topics.utterances, settings.partitions)
    )
    missing = [
        _new_topic(
            name,
            settings.partitions if name in public else homes,
            _state_config(settings) if name == state else {},
        )
        for name in names
        if name not in counts
    ]
    if missing:
        await _create(admin, missing)
    while not counts.keys() >= set(names):
        await asyncio.sleep(0.05)
        counts = await _partition_counts(admin)

    if counts[topics.utterances] > MAX_INPUT_PARTITIONS:
        raise BrokerError(
            f"{topics.utterances} has more partitions than the limit of {MAX_INPUT_PARTITIONS}"
        )
    if counts[state] != counts[inbox]:
        raise BrokerError(f"{state} and {inbox} must have the same number of partitions")
    limits = await _size_limits(admin, names)
    for name, limit in limits.items():
        if limit < (needed := _SMALLEST_STATE_BYTES if name == state else _SMALLEST_USABLE_BYTES):
            raise BrokerError(
                f"max.message.bytes of {name} is {limit}: it must be at least {needed}"
            )
    return {name: Topic(counts[name], limits.get(name, _KAFKA_DEFAULT_BYTES)) for name in names}


def _new_topic(name: str, partitions: int, config: dict[str, str]) -> NewTopic:
    topic = NewTopic(name, partitions, replication_factor=1, topic_configs=config)
    topic.replication_factor = -1  # the broker's default, which the constructor refuses
    return topic


async def _partition_counts(admin: AIOKafkaAdminClient) -> dict[str, int]:
    described = await admin.describe_topics()
    return {topic["topic"]: len(topic["partitions"]) for topic in described if topic["partitions"]}


async def _create(admin: AIOKafkaAdminClient, missing: list[NewTopic]) -> None:
    response = await admin.create_topics(missing)
    errors = {
        name: code
        for name, code, *_ in response.topic_errors
        if code not in (0, TopicAlreadyExistsError.errno)
    }
    if errors:
        needed = "; ".join(
            " ".join(
                [
                    topic.name,
                    f"partitions={topic.num_partitions}",
                    *(f"{k}={v}" for k, v in topic.topic_configs.items()),
                ]
            )
            for topic in missing
            if topic.name in errors
        )
        cause = for_code(next(iter(errors.values()))).__name__
        raise BrokerError(
            f"the broker would not create topics ({cause}). Have these created: {needed}"
        )


async def _size_limits(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, int]:
    """A topic whose settings we may not read is left out."""
    asked = [
        ConfigResource(ConfigResourceType.TOPIC, name, {"max.message.bytes": None})
        for name in names
    ]
    return {
        name: int(entries[0][1])
        for response in await admin.describe_configs(asked)
        for _, _, _, name, entries in response.resources
        if entries
    }
