"""Our worker on other shapes of traffic: python -m benchmarks.width"""

from collections.abc import Iterator
from typing import NamedTuple

import click
import msgspec
from confluent_kafka import KafkaException

from benchmarks.backlog import drain
from benchmarks.comparison import warm_broker
from benchmarks.contenders import OURS
from benchmarks.measure import Broker, MeasurementError, clear_contender_core, local_broker
from benchmarks.peers import Tuning
from benchmarks.run import Record, Traffic, encoded, running
from benchmarks.traffic import Event, calls

_WARM_UP = 100
_LONG_WORDS = 1000


class Case(NamedTuple):
    name: str
    records: list[Record]
    flags: tuple[str, ...] = ()
    has_interims: bool = False


def cases(count: int) -> Iterator[Case]:
    usual = calls(count)
    yield Case("1,000 conversations", encoded(usual))
    yield Case("One conversation", encoded(calls(count, conversations=1)))
    yield Case("Every event opens a conversation", encoded(calls(count, conversations=count)))
    yield Case(
        "An interim after each word", encoded(_with_interims(usual))[:count], has_interims=True
    )
    words = " ".join(event["text"] for event in usual).split()
    starts = range(0, len(words) - _LONG_WORDS, _LONG_WORDS)
    long = [usual[n] | {"text": " ".join(words[s : s + _LONG_WORDS])} for n, s in enumerate(starts)]
    yield Case(f"Finals of {_LONG_WORDS:,} words", encoded(long))
    yield Case("Every group topic on", encoded(usual), flags=("--groups", "all"))
    yield Case(
        "msgpack in and out",
        [Record(e["conversation_id"].encode(), msgspec.msgpack.encode(e)) for e in usual],
        flags=("--format", "msgpack", "--label-format", "msgpack"),
    )


def _with_interims(events: list[Event], at_once: int = 200) -> Iterator[Event]:
    """Many callers speak at once, so the interims of one turn do not follow each other."""
    for first in range(0, len(events) // 4, at_once):
        turns = [(event, event["text"].split()) for event in events[first : first + at_once]]
        for heard in range(1, max(len(words) for _, words in turns) + 1):
            for event, words in turns:
                if heard <= len(words):
                    yield event | {"text": " ".join(words[:heard]), "final": heard == len(words)}


def measured(broker: Broker, case: Case) -> str:
    traffic = Traffic(case.records, min(_WARM_UP, len(case.records) // 10), case.has_interims)
    try:
        with running(broker, OURS, Tuning(), traffic, case.flags) as run:
            drained = drain(run, len(case.records) - traffic.warm_up)
    except (MeasurementError, KafkaException, TimeoutError) as error:
        return f"failed: {error} |"
    doubts = "".join(f" ({doubt})" for doubt in drained.usage.doubts())
    return f"{drained.rate:,.0f}{doubts} | {drained.rate_by_cpu:,.0f}"


@click.command(help=__doc__)
@click.option("--events", default=30_000, type=click.IntRange(2000), show_default=True)
def main(events: int) -> None:
    with local_broker() as broker:
        warm_broker(broker, Traffic(encoded(calls(1000)), _WARM_UP), seconds=2)
        clear_contender_core(broker)
        print("| traffic | events/s | events for each CPU-second |\n| --- | --- | --- |")
        for case in cases(events):
            print(f"| {case.name} | {measured(broker, case)} |", flush=True)


if __name__ == "__main__":
    main()
