"""Starting the broker and a contender, and timing the engine alone."""

import gc
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from benchmarks.contenders import Contender
from benchmarks.cores import keep_off_contender_core, on_contender_core
from benchmarks.peers import PARTITIONS, Job, Tuning
from benchmarks.traffic import Event
from harness.processes import Broker, Deployment, Process
from stream_tagger.bundle import DEFAULT_MODEL
from stream_tagger.engine import Engine, Entry
from stream_tagger.events import Utterance
from stream_tagger.state import State

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# Kafka's usual cleaner, and old topics deleted before the kernel writes them out.
_BROKER_PROPERTIES = "log.cleaner.backoff.ms=15000\nlog.segment.delete.delay.ms=500\n"


class MeasurementError(Exception):
    """A contender died or stalled. The other measurements go on."""


@contextmanager
def local_broker() -> Iterator[Broker]:
    with tempfile.TemporaryDirectory() as folder, Broker(folder, _BROKER_PROPERTIES) as broker:
        yield broker


def clear_contender_core(broker: Broker) -> None:
    keep_off_contender_core(broker.server.process.pid)
    keep_off_contender_core(os.getpid())


@contextmanager
def prepared(broker: Broker) -> Iterator[Deployment]:
    """Give fresh topics, and afterwards kill the workers and delete the topics."""
    deployment = Deployment(broker)
    broker.create(deployment.input, deployment.labels, partitions=PARTITIONS)
    try:
        with deployment:
            yield deployment
    finally:
        broker.delete(*(topic for topic in broker.topics() if deployment.name in topic))


def start(
    contender: Contender, tuning: Tuning, deployment: Deployment, flags: Sequence[str] = ()
) -> Process:
    """Start a contender on its own core. Our worker takes `flags` and ignores `tuning`."""
    broker = deployment.broker
    if contender.module is None:
        trust = () if contender.repartitions else ("--trust-keys",)
        with on_contender_core():
            return deployment.worker(*trust, *flags, ready=False, env=_ONE_THREAD)
    if contender.module == "relay" and contender.repartitions:
        broker.create(f"{deployment.input}.middle", partitions=PARTITIONS)
    job = Job(
        broker=broker.address,
        source=deployment.input,
        sink=deployment.labels,
        folder=str(broker.folder / deployment.name),
        repartitions=contender.repartitions,
        tuning=tuning,
    )
    module, as_json = f"benchmarks.peers.{contender.module}", msgspec.json.encode(job).decode()
    with on_contender_core():
        process = Process([sys.executable, "-m", module, as_json], f"{job.folder}.log", _ONE_THREAD)
    deployment.workers.append(process)
    return process


def engine_rate(events: Sequence[Event], batch: int = 1024) -> float:
    """The engine alone: events that are already decoded, and labels that are never encoded."""
    engine, states = Engine(DEFAULT_MODEL), {event["conversation_id"]: State() for event in events}
    entries = [
        Entry(Utterance(**e), states[e["conversation_id"]], e["conversation_id"], "")
        for e in events
    ]
    gc.freeze()
    with on_contender_core():
        began = time.perf_counter()
        for first in range(0, len(entries), batch):
            engine.label(entries[first : first + batch])
        return len(entries) / (time.perf_counter() - began)
