"""Quix Streams as its documentation teaches it: a stateful function of one event."""

from quixstreams import State, message_context

from benchmarks.peers import given_job
from benchmarks.peers.labelling import label_event
from benchmarks.peers.quix_app import application, events
from stream_tagger.garbage import calm_garbage_collector


def tag(value: bytes, key: bytes, _timestamp: int, _headers: object, state: State) -> bytes:
    record = message_context()
    label, stored = label_event(
        key, value, state.get_bytes("state"), record.partition, record.offset
    )
    state.set_bytes("state", stored)
    return label


job = given_job()
app = application(job)
labels = app.topic(job.sink, value_serializer="bytes")
events(app, job).apply(tag, stateful=True, metadata=True).to_topic(labels)
calm_garbage_collector()
app.run()
