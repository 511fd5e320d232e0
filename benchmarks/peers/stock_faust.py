"""A stock Faust agent, which takes one event at a time and keeps its state in a table."""

import faust

from benchmarks.peers import given_job
from benchmarks.peers.faust_app import application, by_conversation, run
from benchmarks.peers.labelling import label_event

job = given_job()
app = application(job)
labels = app.topic(job.sink)
table = app.Table("states", key_type=bytes, value_type=bytes)


@app.agent(app.topic(job.source))
async def tag(stream: faust.StreamT) -> None:
    async for event in by_conversation(stream, job).events():
        key, record = event.key, event.message
        label, table[key] = label_event(
            key, event.value, table.get(key), record.partition, record.offset
        )
        await labels.send(key=key, value=label)


run(app)
