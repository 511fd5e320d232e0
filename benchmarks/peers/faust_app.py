"""What both Faust peers share: raw bytes, uvloop and no web server."""

import asyncio

import faust
import uvloop

from benchmarks.peers import PARTITIONS, Job
from benchmarks.peers.labelling import conversation_key
from stream_tagger.garbage import calm_garbage_collector


def application(job: Job, **settings: object) -> faust.App:
    asyncio.set_event_loop(uvloop.new_event_loop())
    return faust.App(
        f"{job.source}.faust",
        broker=f"kafka://{job.broker}",
        datadir=job.folder,
        key_serializer="raw",
        value_serializer="raw",
        topic_partitions=PARTITIONS,
        producer_linger=job.tuning.linger_ms / 1000,
        web_enabled=False,
        stream_recovery_delay=0,
        **settings,
    )


def by_conversation(stream: faust.StreamT, job: Job) -> faust.StreamT:
    return stream.group_by(conversation_key, name="conversation") if job.repartitions else stream


def run(app: faust.App) -> None:
    calm_garbage_collector()
    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
