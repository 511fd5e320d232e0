"""What a worker is told."""

import re
from dataclasses import astuple, dataclass, field
from typing import Any

from stream_tagger.bundle import DEFAULT_MODEL
from stream_tagger.errors import StreamTaggerError
from stream_tagger.kafka.connection import Connection, Topics
from stream_tagger.kafka.replies import reply_topic
from stream_tagger.tagger import DEFAULT_IDLE_SECONDS


@dataclass(frozen=True)
class Settings:
    """The options of `stream-tagger serve`, where each is described."""

    connection: Connection = field(default_factory=Connection)
    topics: Topics = field(default_factory=Topics)
    model: str = DEFAULT_MODEL
    no_split: bool = False
    format: str = "json"
    label_format: str = "json"
    groups: str = ""
    no_text: bool = False
    consumer_group: str = "stream-tagger"
    partitions: int = 8
    partitioner: str = "murmur2"
    trust_keys: bool = False
    idle_seconds: float = DEFAULT_IDLE_SECONDS
    session_seconds: float = 8.0

    def __post_init__(self) -> None:
        if self.label_format not in ("json", "msgpack"):
            raise StreamTaggerError("label_format must be json or msgpack")
        if self.partitioner not in ("murmur2", "crc32"):
            raise StreamTaggerError("partitioner must be murmur2 or crc32")
        names = [
            *astuple(self.topics),
            reply_topic(self.topics),
            self.state_topic,
            self.inbox_topic,
        ]
        for name in names:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
                raise StreamTaggerError(
                    f"{name!r} is not a topic name: use letters, digits, . _ and -"
                )
            if names.count(name) > 1:
                raise StreamTaggerError(f"the topic {name} is given for two purposes")

    def client_options(self) -> dict[str, Any]:
        # A request that is lost as a broker goes down would otherwise hold labels up for 40 s.
        patience_ms = int(self.session_seconds * 1000) + 2000
        return self.connection.client_options() | {"request_timeout_ms": patience_ms}

    @property
    def state_topic(self) -> str:
        return f"{self.consumer_group}.{self.topics.utterances}.changelog"

    @property
    def inbox_topic(self) -> str:
        return f"{self.consumer_group}.{self.topics.utterances}.inbox"

    @property
    def idle_ms(self) -> int:
        return int(self.idle_seconds * 1000)

    def group_topics(self, known: list[str]) -> dict[str, str]:
        """Give the topic of each group that is turned on."""
        chosen = known if self.groups == "all" else self.groups.replace(",", " ").split()
        if unknown := [group for group in chosen if group not in known]:
            raise StreamTaggerError(
                f"--groups has {unknown[0]!r}: give `all`, or some of {', '.join(known)}"
            )
        return {group: self.topics.of_group(group) for group in chosen}
