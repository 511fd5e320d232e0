"""Giving a worker the same partition numbers of the input topic and of its inbox."""

from collections.abc import Mapping

from aiokafka.cluster import ClusterMetadata
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import (
    ConsumerProtocolMemberAssignment,
    ConsumerProtocolMemberMetadata,
)


class SameNumberAssignor(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """Unlike Kafka's range assignor, it still pairs them after the input topic has grown."""

    name = "stream-tagger"

    @classmethod
    def assign(
        cls, cluster: ClusterMetadata, members: Mapping[str, ConsumerProtocolMemberMetadata]
    ) -> dict[str, ConsumerProtocolMemberAssignment]:
        def share(member: str, topic: str) -> list[int]:
            readers = sorted(name for name, wants in members.items() if topic in wants.subscription)
            numbers = sorted(cluster.partitions_for_topic(topic) or ())
            return numbers[readers.index(member) :: len(readers)]

        return {
            member: ConsumerProtocolMemberAssignment(
                cls.version, [(topic, share(member, topic)) for topic in wants.subscription], b""
            )
            for member, wants in members.items()
        }
