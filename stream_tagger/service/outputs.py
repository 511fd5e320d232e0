"""Putting labels and dead letters on their topics."""

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import MAX_ID_CHARACTERS
from stream_tagger.labels import DeadLetter, Label
from stream_tagger.service.metrics import Metrics
from stream_tagger.service.outbox import Outbox, java_hash
from stream_tagger.service.settings import Settings

_LONGEST_REASON = 400


class Origin(msgspec.Struct, array_like=True, gc=False):
    """A record as it lies in the input topic."""

    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None


class Outputs:
    def __init__(
        self, settings: Settings, group_topics: dict[str, str], outbox: Outbox, metrics: Metrics
    ) -> None:
        self.metrics = metrics
        self._topics = settings.topics
        self._no_text = settings.no_text
        self._group_topics = group_topics
        self._outbox = outbox
        codec = msgspec.msgpack if settings.label_format == "msgpack" else msgspec.json
        self._encode = codec.Encoder().encode
        label_topics = (self._topics.labels, self._topics.interims, *group_topics.values())
        self._partitions = {topic: outbox.topics[topic].partitions for topic in label_topics}
        self._room = min(map(outbox.room, label_topics))

    def publish(self, label: Label) -> None:
        """Raises `BadInputError` for a label that the broker would refuse."""
        if self._no_text:
            label.text = None
        try:
            key, value = label.conversation_id.encode(), self._encode(label)
        except OverflowError:
            raise BadInputError("`meta` holds an integer too large for msgpack") from None
        if len(key) + len(value) > self._room:
            raise BadInputError(
                f"its label has {len(value):,} bytes, past the label topics' max.message.bytes",
                "too_large",
            )
        topics = [self._topics.labels if label.final else self._topics.interims]
        if label.final and self._group_topics:
            topics += {
                self._group_topics[s.group] for s in label.segments if s.group in self._group_topics
            }
        hashed = java_hash(key)
        for topic in topics:
            self._outbox.add(topic, hashed % self._partitions[topic], key, value)

    def refuse(self, origin: Origin, error: BadInputError, source: str | None = None) -> None:
        topic = self._topics.dead_letters
        room = self._outbox.room(topic)
        key = (origin.key or b"")[: min(MAX_ID_CHARACTERS, room // 32)]
        letter = DeadLetter(
            reason=str(error)[:_LONGEST_REASON],
            kind=error.kind,
            topic=source or self._topics.utterances,
            partition=origin.partition,
            offset=origin.offset,
            key=key.decode(errors="replace") or None,
        )
        if origin.value is not None and not self._no_text:
            # Base64 takes four bytes for three. The whole record is still at its offset.
            fits = max(room - len(msgspec.json.encode(letter)) - len(key) - 32, 0) * 3 // 4
            letter.value, letter.truncated = origin.value[:fits], len(origin.value) > fits
        partition = origin.partition % self._outbox.topics[topic].partitions
        self._outbox.add(topic, partition, key, msgspec.json.encode(letter))
        self.metrics.dead_letters[error.kind] += 1
