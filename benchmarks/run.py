"""A contender that is running and warm, with a publisher before it and a reader behind it."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from typing import NamedTuple

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, Producer

from benchmarks.contenders import Contender
from benchmarks.cores import Stopwatch
from benchmarks.measure import MeasurementError, prepared, start
from benchmarks.peers import PARTITIONS, Tuning
from benchmarks.traffic import Event
from harness.processes import Broker, Deployment, Process, wait_for

_START_SECONDS = 40
_NO_DELAY = {"socket.nagle.disable": True}


class Record(NamedTuple):
    key: bytes
    value: bytes


class Traffic(NamedTuple):
    """Records that are encoded beforehand, so that publishing them is cheap."""

    records: Sequence[Record]
    warm_up: int
    """How many of them a contender labels before it is timed."""
    has_interims: bool = False


def encoded(events: Iterable[Event]) -> list[Record]:
    return [Record(e["conversation_id"].encode(), msgspec.json.encode(e)) for e in events]


class Run:
    def __init__(self, deployment: Deployment, process: Process, traffic: Traffic) -> None:
        self.deployment, self.process = deployment, process
        self.records = cycle(traffic.records)
        """What is still to be published."""
        broker = deployment.broker
        self.consumer = Consumer(
            broker.config
            | _NO_DELAY
            | {"group.id": "unused", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
        )
        topics = [deployment.labels]
        if traffic.has_interims:
            topics.append(deployment.interims)
        self.partitions = [partition for topic in topics for partition in broker.partitions(topic)]

    def producer(self, linger_ms: int) -> Producer:
        settings = {
            "linger.ms": linger_ms,
            "partitioner": "murmur2",
            "enable.idempotence": True,
            "queue.buffering.max.messages": 0,
            "delivery.report.only.error": True,
        }
        producer = Producer(self.deployment.broker.config | _NO_DELAY | settings)
        producer.list_topics(self.deployment.input, timeout=10)
        return producer

    def publish(self, count: int) -> None:
        producer = self.producer(linger_ms=20)
        for key, value in islice(self.records, count):
            producer.produce(self.deployment.input, value, key)
        if producer.flush(20):
            raise MeasurementError("the broker did not take the events")

    def written(self) -> int:
        """Count the labels without reading them."""
        return sum(self.deployment.broker.end_offsets(self.partitions))

    def has_leaders(self) -> bool:
        """A new topic is listed a moment before the broker serves it."""
        try:
            self.written()
        except KafkaException:
            return False
        return True

    def wait_for_labels(self, labels: int, seconds: float) -> int:
        """Wait until so many labels are written or the time is up, and give their number."""
        deadline = time.monotonic() + seconds
        while (written := self.written()) < labels and time.monotonic() < deadline:
            self.check_alive()
            time.sleep(0.02)
        return written

    def read_from_start(self, count: int) -> list[Message]:
        """Give the first labels. From here on, `receive` gives the later ones."""
        for partition in self.partitions:
            partition.offset = OFFSET_BEGINNING
        self.consumer.assign(self.partitions)
        found, deadline = [], time.monotonic() + 20
        while len(found) < count:
            if time.monotonic() > deadline:
                raise MeasurementError(f"could read only {len(found):,} of {count:,} labels")
            found += self.receive()
        return found

    def receive(self) -> list[Message]:
        """Give what has arrived, as soon as anything has."""
        first = self.consumer.poll(0.1)
        if first is None:
            self.check_alive()
            return []
        return [record for record in (first, *self.consumer.consume(2000, 0)) if not record.error()]

    def stopwatch(self) -> Stopwatch:
        self.check_alive()
        return Stopwatch(self.process.process.pid)

    def check_alive(self) -> None:
        if not self.process.running:
            raise MeasurementError(f"it exited:\n{self.process.log[-2000:]}")


@contextmanager
def running(
    broker: Broker,
    contender: Contender,
    tuning: Tuning,
    traffic: Traffic,
    flags: Sequence[str] = (),
) -> Iterator[Run]:
    """Start a contender on fresh topics, and wait until it has labelled the warm-up events.

    Raises `MeasurementError` if it exits or does not get that far.
    """
    with prepared(broker) as deployment:
        if traffic.has_interims:
            broker.create(deployment.interims, partitions=PARTITIONS)
        run = Run(deployment, start(contender, tuning, deployment, flags), traffic)
        try:
            wait_for(run.has_leaders, "the new topics", seconds=20)
            run.publish(traffic.warm_up)
            if run.wait_for_labels(traffic.warm_up, _START_SECONDS) < traffic.warm_up:
                log = run.process.log[-2000:]
                raise MeasurementError(f"it was not warm after {_START_SECONDS} s:\n{log}")
            yield run
        finally:
            run.consumer.close()
