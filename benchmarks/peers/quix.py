"""Quix Streams with RocksDB state and a changelog, tuned: bytes throughout, and no JSON for state.

A fifth argument sets the producer's `linger.ms`, so that each measurement can use the better one.
"""

import sys

from quixstreams import Application, State, message_context

from benchmarks.peers.one_event import label_event

broker, source, sink, folder, linger = sys.argv[1:6]
app = Application(
    broker_address=broker,
    consumer_group=f"{source}.quix",
    auto_offset_reset="earliest",
    state_dir=folder,
    loglevel="ERROR",
    consumer_extra_config={"fetch.queue.backoff.ms": 10, "socket.nagle.disable": True},
    producer_extra_config={"linger.ms": int(linger), "socket.nagle.disable": True},
)


def tag(value: bytes, key: bytes, _timestamp: int, _headers: object, state: State) -> bytes:
    context = message_context()
    label, stored = label_event(
        key, value, state.get_bytes("state"), f"{context.partition}-{context.offset}"
    )
    state.set_bytes("state", stored)
    return label


frame = app.dataframe(app.topic(source, value_deserializer="bytes"))
frame.apply(tag, stateful=True, metadata=True).to_topic(app.topic(sink, value_serializer="bytes"))
app.run()
