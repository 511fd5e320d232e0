"""What a worker is told."""

import re
from dataclasses import astuple, dataclass

from stream_tagger.errors import StreamTaggerError
from stream_tagger.kafka.connection import Connection, Topics


@dataclass(frozen=True)
class Settings:
    """The options of `stream-tagger serve`, where each is described and has its default."""

    connection: Connection
    topics: Topics
    model: str
    no_split: bool
    format: str
    label_format: str
    groups: str
    no_text: bool
    consumer_group: str
    partitions: int
    partitioner: str
    idle_seconds: float
    session_seconds: float
    http_host: str
    http_port: int | None

    def __post_init__(self) -> None:
        names = [*astuple(self.topics), self.state_topic, self.inbox_topic]
        for name in names:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
                raise StreamTaggerError(
                    f"{name!r} is not a topic name: use letters, digits, . _ and -"
                )
            if names.count(name) > 1:
                raise StreamTaggerError(f"the topic {name} is given for two purposes")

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
