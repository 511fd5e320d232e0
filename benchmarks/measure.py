"""Starting a contender, and timing it from outside."""

import gc
import multiprocessing
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_tagger.bundle import DEFAULT_MODEL
from stream_tagger.engine import Engine, Entry
from stream_tagger.events import Utterance
from stream_tagger.state import State
from tests.harness.processes import Broker, Deployment, Process
from tests.harness.traffic import Publisher, Reader

Event = dict[str, Any]
PARTITIONS = 8
_PEERS = {"faust": "stock_faust", "quix": "quix", "relay": "relay"}
_NO_DELAY = {"socket.nagle.disable": True}


class Latency(NamedTuple):
    median_ms: float
    p99_ms: float


class _Stamped(msgspec.Struct):
    meta: tuple[int, float]


@contextmanager
def prepared(broker: Broker) -> Iterator[Deployment]:
    with Deployment(broker) as deployment:
        broker.create(
            deployment.input, deployment.labels, deployment.interims, partitions=PARTITIONS
        )
        yield deployment
    # Old topics would keep the broker's cleaner busy during the next measurement.
    broker.delete(*(topic for topic in broker.topics() if deployment.name in topic))


def start(contender: str, deployment: Deployment, linger_ms: int = 50) -> None:
    """Only Quix Streams takes `linger_ms`."""
    if contender == "ours":
        deployment.worker(ready=False)
        return
    folder = deployment.broker.folder / deployment.name
    arguments = (
        deployment.broker.address,
        deployment.input,
        deployment.labels,
        folder,
        linger_ms,
    )
    command = sys.executable, "-m", f"benchmarks.peers.{_PEERS[contender]}", *arguments
    deployment.workers.append(Process(command, f"{folder}.log"))


def drain_rate(deployment: Deployment, expected: int) -> float:
    """Labels a second while a backlog lasts, leaving out the first tenth as warm-up."""
    broker, samples = deployment.broker, []
    parts = broker.partitions(deployment.labels) + broker.partitions(deployment.interims)
    while not samples or samples[-1][1] < expected:
        assert all(worker.running for worker in deployment.workers), deployment.workers[-1].log
        time.sleep(0.05)
        done = sum(broker.end_offsets(parts))
        if not samples or done > samples[-1][1]:
            samples.append((time.monotonic(), done))
    (began, first), *_, (ended, last) = (sample for sample in samples if sample[1] >= expected / 10)
    return (last - first) / (ended - began)


def engine_rate(
    events: Sequence[Event], model: str | Path = DEFAULT_MODEL, batch: int = 1024
) -> float:
    """The engine alone: events that are already decoded, and labels that are never encoded."""
    engine, states = Engine(model), {event["conversation_id"]: State() for event in events}
    entries = [
        Entry(Utterance(**e), states[e["conversation_id"]], e["conversation_id"], "")
        for e in events
    ]
    engine.label(entries[:batch])
    gc.freeze()
    began = time.perf_counter()
    for first in range(0, len(entries), batch):
        engine.label(entries[first : first + batch])
    return len(entries) / (time.perf_counter() - began)


def _send_on_schedule(
    config: dict[str, Any], topic: str, events: Sequence[Event], rate: float, run: int
) -> None:
    publisher = Publisher(config, topic, **_NO_DELAY, **{"linger.ms": 0})
    gc.disable()
    began = time.monotonic() + 0.2
    for number, event in enumerate(events):
        due = began + number / rate
        time.sleep(max(due - time.monotonic(), 0))
        publisher.send(event | {"meta": (run, due)}, event["conversation_id"])
    publisher.flush()


def latency(
    deployment: Deployment, reader: Reader, events: Sequence[Event], rate: float
) -> Latency:
    """Open loop: from when each event was due to be published until its label is received."""
    run, decode = time.monotonic_ns(), msgspec.json.Decoder(_Stamped).decode
    arguments = deployment.broker.config, deployment.input, events, rate, run
    sender = multiprocessing.get_context("spawn").Process(target=_send_on_schedule, args=arguments)
    sender.start()
    waits: list[float] = []
    while len(waits) < len(events):
        if (record := reader.consumer.poll(0.5)) is None:
            assert all(worker.running for worker in deployment.workers), deployment.workers[-1].log
        elif not record.error() and (meta := decode(record.value()).meta)[0] == run:
            waits.append(time.monotonic() - meta[1])
    sender.join()
    return Latency(*np.percentile(np.array(waits[len(waits) // 10 :]) * 1000, [50, 99]).tolist())


def latencies(
    broker: Broker,
    contender: str,
    events: Sequence[Event],
    rates: Sequence[float],
    seconds: float,
    linger_ms: int = 0,
) -> list[Latency]:
    with prepared(broker) as deployment:
        start(contender, deployment, linger_ms)
        Publisher(broker.config, deployment.input).events(
            [e | {"meta": (0, 0.0)} for e in events[:2000]]
        )
        reader = Reader(broker, deployment.labels, **_NO_DELAY)
        reader.records(2000)
        found = [latency(deployment, reader, events[: int(rate * seconds)], rate) for rate in rates]
        reader.consumer.close()
        return found


def warm_up(broker: Broker, events: Sequence[Event]) -> None:
    """Until Java has compiled the broker, whoever is timed first looks several times slower."""
    latencies(broker, "relay", events, [1000] * 3, 5)


def spread(values: Sequence[float], digits: int = 0) -> str:
    middle, low, high = (
        f"{v:,.{digits}f}" for v in (statistics.median(values), min(values), max(values))
    )
    return f"{middle} ({low} to {high})"
