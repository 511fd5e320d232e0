"""Quix Streams, labelling in batches.

Quix flushes a sink only at a checkpoint, which writes every changed state and commits. Batches
that short would be costly, so this sink labels on a timer of its own and keeps the decoded states
until the checkpoint. Quix's order still holds: labels, then the changelog, then the offsets.
"""

import time

from confluent_kafka import Producer
from quixstreams import State as Store
from quixstreams import message_context
from quixstreams.sinks import BaseSink

from benchmarks.peers import Job, given_job
from benchmarks.peers.labelling import (
    LARGEST_BATCH,
    encode_label,
    engine,
    entry,
    loaded,
)
from benchmarks.peers.quix_app import application, events, producer_settings
from stream_tagger.engine import Entry
from stream_tagger.garbage import calm_garbage_collector
from stream_tagger.state import State, encode_state


class Labels(BaseSink):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self._topic, self._batch_seconds = job.sink, job.tuning.batch_ms / 1000
        # Quix's own wrapper of this producer polls after every record.
        self._producer = Producer({"bootstrap.servers": job.broker, **producer_settings(job)})
        self._states: dict[bytes, State] = {}
        self._stores: dict[bytes, Store] = {}
        self._batch: list[Entry] = []
        self._due = 0.0

    def needs_state(self, value: bytes, key: bytes, _timestamp: int, _headers: object) -> bool:
        """Batch an event whose state is at hand, which spares it the rest of the dataframe."""
        state = self._states.get(key)
        if state is None:
            return True
        if not self._batch:
            self._due = time.monotonic() + self._batch_seconds
        record = message_context()
        self._batch.append(entry(key, value, state, record.partition, record.offset))
        return False

    def add(self, value: tuple[bytes, Store], key: bytes, *_: object, **__: object) -> None:
        """Take a conversation's first event since the last checkpoint."""
        event, store = value
        self._stores[key], self._states[key] = store, loaded(store.get_bytes("state"))
        self.needs_state(event, key, 0, None)

    def label_if_due(self) -> None:
        if self._batch and (time.monotonic() >= self._due or len(self._batch) >= LARGEST_BATCH):
            self._label()

    def flush(self) -> None:
        self._label()
        for key, store in self._stores.items():
            store.set_bytes("state", encode_state(self._states[key]))
        self._states.clear()
        self._stores.clear()
        self._producer.flush()

    def _label(self) -> None:
        produce, topic = self._producer.produce, self._topic
        for label in engine.label(self._batch):
            produce(topic, encode_label(label), label.conversation_id)
        self._batch = []
        self._producer.poll(0)


job = given_job()
app, labels = application(job, poll_seconds=0.002 if job.tuning.batch_ms else 1.0), Labels(job)
frame = events(app, job).filter(labels.needs_state, metadata=True)
frame.apply(lambda value, store: (value, store), stateful=True).sink(labels)
# The one private name used: Quix has no public way to run code on each turn of its loop.
app._dataframe_registry.register_periodic_task(labels.label_if_due)
calm_garbage_collector()
app.run()
