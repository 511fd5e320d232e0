"""One partition's store, processor and checkpoint, on lists in place of Kafka."""

import asyncio
import json
from collections import defaultdict
from types import SimpleNamespace

from stream_tagger.kafka.topics import Topic
from stream_tagger.service.changelog import Recovery
from stream_tagger.service.checkpoint import Checkpoint
from stream_tagger.service.outputs import Outputs, Record
from stream_tagger.service.partition import Partition
from stream_tagger.service.processor import Processor, Work

NOW = 1_800_000_000_000
STEPS = ("await_outputs", "store_states", "commit_offsets", "delete_states")


class Lists:
    """Stands in for an `Outbox`, and for the broker behind it."""

    def __init__(self, max_bytes):
        self.topics = defaultdict(lambda: Topic(1, max_bytes))
        self.records = defaultdict(list)

    def room(self, topic):
        return self.topics[topic].max_bytes

    def add(self, topic, partition, key, value, headers=()):
        log = self.records[topic]
        place = {"topic": topic, "partition": partition, "offset": len(log), "timestamp": NOW}
        log.append(SimpleNamespace(key=key, value=value, headers=headers, **place))

    def in_flight(self):
        return []

    async def keep_up(self):
        pass


class Rig:
    def __init__(self, runtime, max_bytes=1_000_000):
        self.runtime, self.kafka = runtime, Lists(max_bytes)
        for name in runtime.plan.outputs:
            self.kafka.topics[name]
        self.inbox, self.committed, self._offsets = [], 0, defaultdict(int)
        self.worker = Owner(self)

    def record(self, event, minutes=0, partition=0):
        self._offsets[partition] += 1
        value, name = json.dumps(event).encode(), event.get("conversation_id", "c")
        timestamp = NOW - 86_400_000 + int(minutes * 60_000)
        return Record(partition, self._offsets[partition] - 1, timestamp, None, value, name)

    def say(self, text="yes", minutes=0, partition=0, **fields):
        self.inbox.append([self.record({"text": text, **fields}, minutes, partition)])

    def compact(self):
        log = self.kafka.records["changelog"]
        log[:] = sorted({r.key: r for r in log}.values(), key=log.index)

    def values(self, topic):
        return [json.loads(record.value) for record in self.kafka.records[topic]]

    def labels(self):
        """Read on to the end, and give each label once, holding repeats to the promise."""
        self.worker.read()
        labels = {}
        for label in self.values(self.runtime.settings.topics.labels):
            assert labels.setdefault(label["id"], label) == label
        return list(labels.values())


class Owner:
    """A worker that has just been given the partition."""

    def __init__(self, rig):
        self._rig, self.partition, self.next = rig, Partition(0), rig.committed
        recovery = Recovery(self.partition)
        recovery.read(rig.kafka.records["changelog"])
        recovery.finish(("", ""), self.next, None)
        self.processor = Processor(rig.runtime, Outputs(rig.runtime, rig.kafka), "source")
        self.checkpoint()

    def read(self, count=None):
        batch = []
        for records in self._rig.inbox[self.next :][:count]:
            self.next += 1
            batch.append(Work(self.partition, "source", (self.next, -1), records))
        self.processor.apply(batch, NOW)

    def checkpoint(self, steps=STEPS):
        async def commit():
            self._rig.committed = self.next

        async def run():
            for step in steps:
                await getattr(checkpoint, step)()

        changes = [self.partition.take_changes((self.next, -1))]
        checkpoint = Checkpoint([], self._rig.kafka, "changelog", changes, commit)
        asyncio.run(run())
