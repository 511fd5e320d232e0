"""Plot latency against load: python -m benchmarks.load_curve FILE.png"""

import sys
import tempfile

from matplotlib.figure import Figure

from benchmarks.measure import Latency, latencies, warm_up
from tests.harness.processes import Broker
from tests.harness.traffic import calls

SECONDS = 4
LOADS = {
    "ours": (250, 500, 1000, 2000, 4000, 6000, 8000, 10_000, 12_000),
    "relay": (250, 500, 1000, 2000, 4000, 8000, 12_000),
    "quix": (250, 500, 1000, 2000, 3000, 4000, 5000),
}


def measure() -> dict[str, list[Latency]]:
    events, found = calls(SECONDS * max(LOADS["ours"]), conversations=1000), {}
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        warm_up(broker, events)
        for contender, loads in LOADS.items():
            found[contender] = latencies(broker, contender, events, loads, SECONDS)
            for load, (median, p99) in zip(loads, found[contender], strict=True):
                print(f"{contender} at {load}/s: median {median:.2f} ms, p99 {p99:.2f} ms")
    return found


def plot(found: dict[str, list[Latency]], path: str) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for contender, loads in LOADS.items():
        for panel, values in zip(panels, zip(*found[contender], strict=True), strict=True):
            panel.plot(loads, values, marker="o", markersize=4, label=contender)
    for panel, title in zip(panels, ("median", "p99"), strict=True):
        panel.set(title=title, xlabel="events a second", yscale="log")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("publish to receipt (ms)")
    panels[0].legend()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    plot(measure(), sys.argv[1])
