"""Our worker and its peers side by side, on one real broker. The last line is JSON."""

import argparse
import json
import tempfile
from collections import defaultdict
from statistics import median

from benchmarks.measure import (
    Event,
    Latency,
    drain_rate,
    engine_rate,
    latencies,
    prepared,
    spread,
    start,
    warm_up,
)
from tests.harness.processes import Broker
from tests.harness.traffic import Publisher, Reader, by_conversation, calls, offline

CONTENDERS = ("ours", "quix", "faust", "relay")
STEADY_RATE = 500
QUIX_LINGERS_MS = (0, 10)


def throughputs(broker: Broker, events: list[Event], repeats: int) -> dict[str, list[float]]:
    rates, expected = defaultdict(list), offline(events)
    for _ in range(repeats):
        for contender in CONTENDERS:
            with prepared(broker) as deployment:
                # The relay would finish before it could be timed.
                backlog = events * (8 if contender == "relay" else 1)
                Publisher(broker.config, deployment.input).events(backlog)
                start(contender, deployment)
                rates[contender].append(drain_rate(deployment, len(backlog)))
                if contender != "relay":
                    reader = Reader(broker, deployment.labels)
                    assert by_conversation(reader.values(len(events))) == expected, (
                        f"{contender} disagrees"
                    )
                    reader.consumer.close()
        rates["engine"].append(engine_rate(events))
    return rates


def latency_runs(
    broker: Broker, events: list[Event], busy_rate: int, repeats: int, seconds: float
) -> dict[tuple[str, int], list[Latency]]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    found = defaultdict(list)
    for _ in range(repeats):
        for contender in CONTENDERS:
            loads = [STEADY_RATE] if contender == "faust" else [STEADY_RATE, busy_rate]
            lingers = QUIX_LINGERS_MS if contender == "quix" else [0]
            tries = [latencies(broker, contender, events, loads, seconds, ms) for ms in lingers]
            for load, results in zip(loads, zip(*tries, strict=True), strict=True):
                found[contender, load].append(Latency(*map(min, zip(*results, strict=True))))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=40_000)
    parser.add_argument("--conversations", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=5, help="the length of each latency run")
    options = parser.parse_args()
    events = calls(options.events, options.conversations)

    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        warm_up(broker, events)
        rates = throughputs(broker, events, options.repeats)
        print("| one worker | events/s: median (range) |\n| --- | --- |")
        for name, values in rates.items():
            print(f"| {name} | {spread(values)} |")
        print("\nThe labels of ours, quix and faust all equal an offline run.\n")

        top = {name: median(values) for name, values in rates.items()}
        busy_rate = round(0.8 * top["quix"])
        found = latency_runs(broker, events, busy_rate, options.repeats, options.seconds)

    middle, p99 = {}, {}
    print("| latency | events/s | median, ms | p99, ms |\n| --- | --- | --- | --- |")
    for (contender, load), runs in found.items():
        medians, tails = zip(*runs, strict=True)
        middle[contender, load], p99[contender, load] = median(medians), median(tails)
        print(f"| {contender} | {load:,} | {spread(medians, 2)} | {spread(tails, 2)} |")

    ratios = {f"vs_{name}": top["ours"] / top[name] for name in ("quix", "faust", "engine")} | {
        "median_vs_relay": middle["ours", STEADY_RATE] / middle["relay", STEADY_RATE],
        "p99_vs_relay": p99["ours", STEADY_RATE] / p99["relay", STEADY_RATE],
        "p99_vs_quix": p99["ours", busy_rate] / p99["quix", busy_rate],
    }
    print()
    print(json.dumps({name: round(ratio, 2) for name, ratio in ratios.items()}))


if __name__ == "__main__":
    main()
