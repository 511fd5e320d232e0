"""A stock Faust agent with a changelog-backed table, on raw bytes and uvloop."""

import asyncio
import sys

import faust
import uvloop

from benchmarks.peers.one_event import label_event

broker, source, sink, folder = sys.argv[1:5]
asyncio.set_event_loop(uvloop.new_event_loop())
app = faust.App(
    f"{source}.faust",
    broker=f"kafka://{broker}",
    datadir=folder,
    key_serializer="raw",
    value_serializer="raw",
    topic_partitions=8,
    web_enabled=False,
    stream_recovery_delay=0,
)
labels = app.topic(sink)
states = app.Table("states", key_type=bytes, value_type=bytes)


@app.agent(app.topic(source))
async def tag(stream: faust.StreamT) -> None:
    async for event in stream.events():
        position = f"{event.message.partition}-{event.message.offset}"
        label, states[event.key] = label_event(
            event.key, event.value, states.get(event.key), position
        )
        await labels.send(key=event.key, value=label)


faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
