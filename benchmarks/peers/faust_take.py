"""A Faust agent that labels in batches, on the form of `take()` that leaves acks to the agent.

A table write costs more than a label, so states are written once for each commit interval, and
the events are acknowledged after that.
"""

import time

import faust

from benchmarks.peers import given_job
from benchmarks.peers.faust_app import application, by_conversation, run
from benchmarks.peers.labelling import LARGEST_BATCH, encode_label, engine, entry, loaded
from stream_tagger.state import State, encode_state

job = given_job()
app = application(job, broker_max_poll_records=LARGEST_BATCH, producer_max_batch_size=500_000)
# A batch has no current event to take the changelog's partition from.
table = app.Table("states", key_type=bytes, value_type=bytes, use_partitioner=True)


@app.agent(app.topic(job.source))
async def tag(stream: faust.StreamT) -> None:
    stream = by_conversation(stream, job)
    states: dict[bytes, State] = {}
    unacknowledged, saved_at = [], time.monotonic()
    async for events in stream.noack_take(LARGEST_BATCH, within=job.tuning.batch_ms / 1000):
        entries = []
        for event in events:
            key, record = event.key, event.message
            if key not in states:
                states[key] = loaded(table.get(key))
            entries.append(entry(key, event.value, states[key], record.partition, record.offset))
        for event, label in zip(events, engine.label(entries), strict=True):
            await app.producer.send(
                job.sink, event.key, encode_label(label), event.message.partition, None, None
            )
        unacknowledged += events
        if time.monotonic() - saved_at >= app.conf.broker_commit_interval:
            for key, state in states.items():
                table[key] = encode_state(state)
            for event in unacknowledged:
                await stream.ack(event)
            states, unacknowledged, saved_at = {}, [], time.monotonic()


run(app)
