"""Other shapes of traffic, and the other interfaces: python -m benchmarks.width"""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec

from benchmarks.measure import Event, drain_rate, prepared, warm_up
from stream_tagger import Tagger
from tests.harness.processes import COMMAND, Broker
from tests.harness.traffic import Publisher, calls
from tests.messages import BUILDERS

COUNT = 40_000


class Case(NamedTuple):
    name: str
    records: list[tuple[str, object]]
    flags: tuple[str, ...] = ()
    partitioner: str = "murmur2_random"
    workers: int = 1


def _keyed(events: list[Event]) -> list[tuple[str, object]]:
    return [(event["conversation_id"], event) for event in events]


def cases() -> Iterator[Case]:
    usual = calls(COUNT, 100)
    yield Case("100 conversations", _keyed(usual))
    yield Case("1 conversation", _keyed(calls(COUNT, 1)))
    yield Case("100,000 conversations", _keyed(calls(150_000, 100_000)))
    hot = [event | {"conversation_id": "hot"} if n % 2 else event for n, event in enumerate(usual)]
    yield Case("one hot conversation has half the events", _keyed(hot))
    words = " ".join(event["text"] for event in usual).split() * 3
    long = [
        event | {"text": " ".join(words[n * 1000 : (n + 1) * 1000])}
        for n, event in enumerate(usual[:500])
    ]
    yield Case("finals of 1,000 words", _keyed(long))
    growing = [
        event
        | {"text": event["text"][: 1 + len(event["text"]) * (step + 1) // 11], "final": step == 10}
        for event in usual[:5000]
        for step in range(11)
    ]
    yield Case("ten interims for each final", _keyed(growing))
    yield Case("all group topics on", _keyed(usual), ("--groups", "all"))
    packed = [(key, msgspec.msgpack.encode(event)) for key, event in _keyed(usual)]
    yield Case("msgpack in and out", packed, ("--format", "msgpack", "--label-format", "msgpack"))
    yield Case(
        "every record forwarded (another partitioner)",
        _keyed(usual),
        partitioner="consistent_random",
    )
    yield Case("two workers", _keyed(usual * 3), workers=2)
    for name, build in BUILDERS.items():
        messages = [
            (e["conversation_id"], build(e["text"], start=float(n)))
            for n, e in enumerate(usual[:25_000])
        ]
        yield Case(f"--format {name}", messages, ("--format", name))


def on_kafka(broker: Broker, case: Case) -> float:
    with prepared(broker) as deployment:
        publisher = Publisher(broker.config, deployment.input, case.partitioner)
        for key, value in case.records:
            publisher.send(value, key)
        publisher.flush()
        for _ in range(case.workers):
            deployment.worker(*case.flags, ready=False)
        return drain_rate(deployment, len(case.records))


def tag_seconds(path: Path, events: list[Event], copies: int = 1) -> float:
    path.write_bytes(msgspec.json.Encoder().encode_lines(events) * copies)
    began = time.perf_counter()
    subprocess.run([*COMMAND, "tag", path], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def one_event_microseconds() -> float:
    tagger, times = Tagger(), []
    for event in calls(5000):
        began = time.perf_counter()
        tagger.tag(event)
        times.append(time.perf_counter() - began)
    return median(times) * 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, events = Path(folder) / "events.jsonl", calls(50_000, 1000)
        print("| without a broker | |\n| --- | --- |")
        print(f"| `Tagger.tag`, one event | {one_event_microseconds():.0f} µs |")
        ten_lines = median(tag_seconds(path, events[:10]) for _ in range(5))
        print(f"| `tag`, ten lines | {ten_lines:.2f} s |")
        print(f"| `tag`, a million lines | {tag_seconds(path, events, 20):.0f} s |")
        print("\n| on Kafka | messages/s |\n| --- | --- |")
        with Broker(folder) as broker:
            warm_up(broker, events)
            for case in cases():
                print(f"| {case.name} | {on_kafka(broker, case):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
