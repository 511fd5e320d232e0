"""What both Quix Streams peers share: RocksDB state with a changelog, and bytes throughout."""

from quixstreams import Application
from quixstreams.dataframe import StreamingDataFrame
from quixstreams.state.rocksdb import RocksDBOptions

from benchmarks.peers import Job
from benchmarks.peers.labelling import conversation_key

# A checkpoint stops the loop while it writes every changed state. At the default of 5 s, that can
# delay more than one event in a hundred, which would decide the p99.
_CHECKPOINT_SECONDS = 60


def producer_settings(job: Job) -> dict[str, object]:
    return {
        "linger.ms": job.tuning.linger_ms,
        "partitioner": "murmur2",
        "enable.idempotence": True,
        "socket.nagle.disable": True,
    }


def application(job: Job, poll_seconds: float = 1.0) -> Application:
    consumer = {"fetch.queue.backoff.ms": 10, "socket.nagle.disable": True}
    if job.tuning.fetch_ms:
        consumer |= {"fetch.min.bytes": 100_000, "fetch.wait.max.ms": job.tuning.fetch_ms}
    return Application(
        broker_address=job.broker,
        consumer_group=f"{job.source}.quix",
        auto_offset_reset="earliest",
        commit_interval=_CHECKPOINT_SECONDS,
        state_dir=job.folder,
        rocksdb_options=RocksDBOptions(use_fsync=False, compression_type="none"),
        loglevel="ERROR",
        consumer_poll_timeout=poll_seconds,
        broker_availability_timeout=0,  # spares two checks for each record
        consumer_extra_config=consumer,
        producer_extra_config=producer_settings(job),
    )


def events(app: Application, job: Job) -> StreamingDataFrame:
    frame = app.dataframe(app.topic(job.source, value_deserializer="bytes"))
    if not job.repartitions:
        return frame
    return frame.group_by(
        conversation_key,
        name="conversation",
        key_serializer="bytes",
        key_deserializer="bytes",
        value_serializer="bytes",
        value_deserializer="bytes",
    )
