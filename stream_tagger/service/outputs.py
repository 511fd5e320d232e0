"""Putting labels, dead letters and replies on their topics."""

from collections import defaultdict

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import MAX_ID_CHARACTERS
from stream_tagger.kafka import replies
from stream_tagger.kafka.outbox import NO_HEADERS, Outbox, java_hash
from stream_tagger.labels import DeadLetter, Label
from stream_tagger.service.logs import report_fault
from stream_tagger.service.runtime import Runtime

_TRACE_HEADERS = ("traceparent", "tracestate")
CARRIED_HEADERS = {"speaker", *_TRACE_HEADERS, replies.REPLY_HEADER, replies.FORMAT_HEADER}
_LONGEST_REASON = 400


class Record(msgspec.Struct, array_like=True, gc=False):
    """A record as it lies in the input topic, with what its key and headers say."""

    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    conversation: str = ""
    speaker: str | None = None
    headers: dict[str, bytes] | None = None


class Outputs:
    def __init__(self, runtime: Runtime, outbox: Outbox) -> None:
        self._runtime, self._outbox = runtime, outbox
        self._topics, self._no_text = runtime.settings.topics, runtime.settings.no_text
        codec = msgspec.msgpack if runtime.settings.label_format == "msgpack" else msgspec.json
        self._encode = codec.Encoder().encode
        self._partitions = {name: topic.partitions for name, topic in outbox.topics.items()}
        label_topics = (self._topics.labels, self._topics.interims, *runtime.group_topics.values())
        self._room = min(map(outbox.room, label_topics))

    def publish(self, labels: list[Label], with_headers: dict[str, Record]) -> None:
        """Send all of the labels or, raising `BadInputError` if the broker would refuse one, none.

        `with_headers` has the records that carry any, by the id of their first label.
        """
        ready, by_record = [], defaultdict(list)
        for label in labels:
            if self._no_text:
                label.text = None
            try:
                key, value, headers = (
                    label.conversation_id.encode(),
                    self._encode(label),
                    NO_HEADERS,
                )
            except OverflowError:
                raise BadInputError("`meta` holds an integer too large for msgpack") from None
            size = len(key) + len(value)
            if with_headers and (record_id := label.id.partition(".")[0]) in with_headers:
                by_record[record_id].append(label)
                carried = with_headers[record_id].headers or {}
                headers = [(name, carried[name]) for name in _TRACE_HEADERS if name in carried]
                size += sum(len(header) for _, header in headers)
            if size > self._room:
                problem = f"its label has {size:,} bytes, past the label topics' max.message.bytes"
                raise BadInputError(problem, "too_large")
            ready.append((label, key, value, headers))
        add, partitions, groups = self._outbox.add, self._partitions, self._runtime.group_topics
        for label, key, value, headers in ready:
            topic = self._topics.labels if label.final else self._topics.interims
            add(topic, java_hash(key) % partitions[topic], key, value, headers)
            if groups and label.final:
                for topic in {groups[s.group] for s in label.segments if s.group in groups}:
                    add(topic, java_hash(key) % partitions[topic], key, value, headers)
        for record_id, record in with_headers.items():
            self._reply(record, replies.Reply(labels=by_record[record_id]))

    def refuse(self, record: Record, error: Exception, topic: str | None = None) -> None:
        """Send a dead letter for a record of the input, or of `topic`."""
        error = error if isinstance(error, BadInputError) else report_fault(error)
        dead_letters = self._topics.dead_letters
        room = self._outbox.room(dead_letters)
        key = (record.key or b"")[: min(MAX_ID_CHARACTERS, room // 32)]
        letter = DeadLetter(
            reason=str(error)[:_LONGEST_REASON],
            kind=error.kind,
            topic=topic or self._topics.utterances,
            partition=record.partition,
            offset=record.offset,
            key=key.decode(errors="replace") or None,
        )
        if record.value is not None and not self._no_text:
            # Base64 takes four bytes for three. The whole record is still at its offset.
            fits = max(room - len(msgspec.json.encode(letter)) - len(key) - 32, 0) * 3 // 4
            letter.value, letter.truncated = record.value[:fits], len(record.value) > fits
        partition = record.partition % self._partitions[dead_letters]
        self._outbox.add(dead_letters, partition, key, msgspec.json.encode(letter))
        self._runtime.metrics.dead_letters[error.kind] += 1
        self._reply(record, replies.Reply(refusal=replies.Refusal(letter.reason, letter.kind)))

    def _reply(self, record: Record, reply: replies.Reply) -> None:
        key, topic = (record.headers or {}).get(replies.REPLY_HEADER), self._runtime.plan.replies
        if key and len(key) <= replies.MAX_REPLY_ID_BYTES and topic in self._partitions:
            if len(value := msgspec.json.encode(reply)) + len(key) > self._outbox.room(topic):
                problem = "its labels are too large for a reply; they are on the label topic"
                reply = replies.Reply(refusal=replies.Refusal(problem, "too_large"))
                value = msgspec.json.encode(reply)
            self._outbox.add(topic, record.partition % self._partitions[topic], key, value)
