"""Creating the topics that are missing, and keeping the worker's own ones fit for their job."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import IncompatibleBrokerVersion, TopicAlreadyExistsError, for_code

from stream_tagger.errors import BrokerError
from stream_tagger.kafka.hooks import topic_ids

logger = logging.getLogger(__name__)

_SIZE, _POLICY, _RETENTION = "max.message.bytes", "cleanup.policy", "retention.ms"
_KAFKA_DEFAULT_BYTES = 1_048_588
_SMALLEST_USABLE_BYTES = 1024
_SMALLEST_STATE_BYTES = 262_144
_TEN_MINUTES = "600000"
_SET_ON_THE_TOPIC = 1


class Topic(NamedTuple):
    partitions: int
    max_bytes: int
    id: str = ""
    """Empty if the broker does not tell."""


class _Config(NamedTuple):
    values: dict[str, str]
    overrides: dict[str, str]
    """The values that are set on the topic itself."""


@dataclass(frozen=True)
class TopicPlan:
    """The topics of one deployment. Only `replies` may be missing and not be creatable."""

    input: str
    outputs: list[str]
    """The label topic comes first."""
    replies: str
    inbox: str
    changelog: str
    partitions: int
    """For the public topics that are created."""
    idle_ms: int

    def required(self, name: str) -> dict[str, str]:
        return {_POLICY: "compact"} if name == self.changelog else {}

    def tuning(self, name: str, existing: Mapping[str, _Config]) -> dict[str, str]:
        """Give settings that help but are not needed, as managed brokers refuse some."""
        if name == self.changelog:
            return {
                # Small segments get compacted soon, which keeps recovery short.
                "segment.bytes": str(16 * 2**20),
                "segment.ms": str(min(max(self.idle_ms, 1000), int(_TEN_MINUTES))),
                "min.cleanable.dirty.ratio": "0.2",
                # Tombstones are too small to reach that ratio by themselves.
                "max.compaction.lag.ms": str(self.idle_ms),
                # Until a deleted conversation would have expired, its tombstone outranks others.
                "delete.retention.ms": str(self.idle_ms),
            }
        if name not in (self.inbox, self.replies):
            return {}
        # Both hold speech, and the broker deletes only whole segments.
        tuning = {"segment.ms": _TEN_MINUTES, _RETENTION: self.longest_retention(name, existing)}
        model = existing.get(self.input if name == self.inbox else self.outputs[0])
        tuning[_SIZE] = model.values.get(_SIZE, "") if model else ""
        return {setting: value for setting, value in tuning.items() if value}

    def longest_retention(self, name: str, existing: Mapping[str, _Config]) -> str:
        """For the inbox or the replies, in milliseconds. It is empty if there is no limit."""
        if name == self.replies:
            return _TEN_MINUTES
        limit = existing[self.input].values.get(_RETENTION, "") if self.input in existing else ""
        return limit if limit.isdecimal() else ""


async def prepare_topics(admin: AIOKafkaAdminClient, plan: TopicPlan) -> dict[str, Topic]:
    """Create what is missing, and describe every topic.

    Raises `BrokerError`, with the broker's reason, if a topic cannot be created or is unfit.
    """
    public, internal = [plan.input, *plan.outputs], [plan.inbox, plan.changelog]
    # Asking for a topic by name could make the broker create it, with the wrong settings.
    counts = await _partition_counts(admin)
    shared = next((counts[n] for n in (*internal, plan.input) if n in counts), plan.partitions)
    names = [*public, *internal, plan.replies]
    if missing := {
        n: shared if n in internal else plan.partitions for n in names if n not in counts
    }:
        existing = await _configs(admin, [name for name in public if name in counts])
        tuned = {name: plan.required(name) | plan.tuning(name, existing) for name in missing}
        refusals = await _create(admin, missing, tuned)
        reasons = await _create(admin, missing, {name: plan.required(name) for name in refusals})
        for name in refusals.keys() - reasons.keys():
            logger.warning("created %s without its tuning", name, extra={"cause": refusals[name]})
        if reasons.keys() - {plan.replies}:
            needed = "; ".join(
                " ".join([name, f"partitions={missing[name]}", *map("=".join, required.items())])
                for name in reasons
                for required in (plan.required(name),)
            )
            raise BrokerError(
                f"the broker would not create topics ({next(iter(reasons.values()))}). "
                f"Have these created: {needed}"
            )
        for cause in reasons.values():
            logger.warning("the gateway needs the topic %s", names.pop(), extra={"cause": cause})
    ids = await topic_ids(admin, names)
    while not counts.keys() & ids.keys() >= set(names):
        await asyncio.sleep(0.05)
        counts, ids = await _partition_counts(admin), await topic_ids(admin, names)

    if counts[plan.changelog] != counts[plan.inbox]:
        raise BrokerError(
            f"{plan.changelog} has {counts[plan.changelog]} partitions and {plan.inbox} has "
            f"{counts[plan.inbox]}, but they need the same number: delete the one that is new"
        )
    for name, cause in (await mend_topics(admin, plan, names)).items():
        logger.warning("cannot shorten %s of %s", _RETENTION, name, extra={"cause": cause})
    limits = {n: c.values.get(_SIZE) for n, c in (await _configs(admin, names)).items()}
    topics = {
        n: Topic(counts[n], int(limits.get(n) or _KAFKA_DEFAULT_BYTES), ids[n]) for n in names
    }
    for name, topic in topics.items():
        least = _SMALLEST_STATE_BYTES if name == plan.changelog else _SMALLEST_USABLE_BYTES
        if topic.max_bytes < least:
            raise BrokerError(
                f"{_SIZE} of {name} is {topic.max_bytes}: it must be at least {least}"
            )
    return topics


async def mend_topics(
    admin: AIOKafkaAdminClient, plan: TopicPlan, existing: list[str]
) -> dict[str, str]:
    """Keep the changelog compacted, and speech no longer in our topics than it has to be.

    Gives the broker's reason for each topic whose retention it would not shorten.
    Raises `BrokerError` if the changelog is not compacted and the broker will not change that.
    """
    ours = {plan.input, plan.inbox, plan.changelog, plan.replies}
    configs = await _configs(admin, [name for name in existing if name in ours])
    changelog = configs.get(plan.changelog)
    if changelog and "compact" not in changelog.values.get(_POLICY, "compact"):
        if refusal := await _set(admin, plan.changelog, changelog, _POLICY, "compact"):
            raise BrokerError(f"{plan.changelog} needs {_POLICY}=compact ({refusal})")
        logger.warning("set %s=compact on %s again", _POLICY, plan.changelog)
    refusals = {}
    for name in configs.keys() & {plan.inbox, plan.replies}:
        limit = plan.longest_retention(name, configs)
        too_long = limit and not 0 <= int(configs[name].values.get(_RETENTION, 0)) <= int(limit)
        if too_long and (refusal := await _set(admin, name, configs[name], _RETENTION, limit)):
            refusals[name] = refusal
    return refusals


async def _partition_counts(admin: AIOKafkaAdminClient) -> dict[str, int]:
    described = await admin.describe_topics()
    return {topic["topic"]: len(topic["partitions"]) for topic in described if topic["partitions"]}


def _reason(code: int, message: str | None) -> str:
    return " ".join(f"{for_code(code).__name__}: {message or 'no reason given'}".split())


async def _create(
    admin: AIOKafkaAdminClient, partitions: dict[str, int], configs: dict[str, dict[str, str]]
) -> dict[str, str]:
    """Create the topics in `configs`, and give the broker's reason for each that it refuses."""
    topics = [NewTopic(name, partitions[name], 1, topic_configs=c) for name, c in configs.items()]
    for topic in topics:
        topic.replication_factor = -1  # the broker's default, which the constructor refuses
    errors = (await admin.create_topics(topics)).topic_errors if topics else []
    accepted = 0, TopicAlreadyExistsError.errno
    return {name: _reason(code, message) for name, code, message in errors if code not in accepted}


async def _configs(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, _Config]:
    """A topic whose settings we may not read is left out, as all are on Azure Event Hubs."""
    asked = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
    try:
        responses = await admin.describe_configs(asked)
    except (IncompatibleBrokerVersion, NotImplementedError):
        return {}
    return {
        name: _Config(
            {key: value for key, value, *_ in entries},
            {key: value for key, value, _, source, *_ in entries if source == _SET_ON_THE_TOPIC},
        )
        for response in responses
        for _, _, _, name, entries in response.resources
        if entries
    }


async def _set(
    admin: AIOKafkaAdminClient, topic: str, config: _Config, setting: str, value: str
) -> str | None:
    """Change one setting, or give the reason why not. The request replaces all the overrides."""
    wanted = config.overrides | {setting: value}
    try:
        [response] = await admin.alter_configs(
            [ConfigResource(ConfigResourceType.TOPIC, topic, wanted)]
        )
    except (IncompatibleBrokerVersion, NotImplementedError):
        return "the broker cannot change a topic's settings"
    code, message, *_ = response.resources[0]
    return _reason(code, message) if code else None
