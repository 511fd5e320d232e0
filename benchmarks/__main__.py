"""Our worker and its peers side by side, on one real broker. The last line is JSON."""

import gc
import json
import platform
import sys
import time
from importlib.metadata import version

import click

from benchmarks import report
from benchmarks.comparison import Comparison, Plan, warm_broker
from benchmarks.contenders import CONTENDERS, Contender
from benchmarks.cores import CAN_PIN, LOAD_CORES
from benchmarks.measure import clear_contender_core, local_broker
from benchmarks.traffic import calls, describe
from stream_tagger import Tagger

PARTS = {
    "backlog": (Comparison.backlog, report.backlog_table),
    "light": (Comparison.light, report.light_table),
    "budget": (Comparison.budget, report.budget_table),
}
NAMES = list(dict.fromkeys(contender.name for contender in CONTENDERS))
POSITIVE = click.IntRange(1)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), help="Only these parts.")
@click.option("--only", multiple=True, type=click.Choice(NAMES), help="Only these contenders.")
@click.option("--hops", type=click.IntRange(1, 2), help="Only the forms with so many hops.")
@click.option("--repeats", default=1, type=POSITIVE, help="Take everything so many times.")
@click.option("--events", default=40_000, type=POSITIVE, help="The size of the backlog.")
@click.option("--conversations", default=1000, type=POSITIVE, help="How many are live.")
@click.option(
    "--seconds",
    default=4.0,
    type=click.FloatRange(0.1),
    help="The length of a latency trial.",
)
@click.option("--minutes", default=16.0, help="Start nothing after this long, for each repeat.")
def main(
    parts: tuple[str, ...],
    only: tuple[str, ...],
    hops: int | None,
    repeats: int,
    events: int,
    conversations: int,
    seconds: float,
    minutes: float,
) -> None:
    chosen = [c for c in CONTENDERS if c.name in (only or NAMES) and hops in (None, c.hops)]
    plan = Plan(
        contenders=[contender for contender in chosen if contender.installed],
        backlog=events,
        warm_up=conversations,
        trial_seconds=seconds,
        repeats=repeats,
        deadline=time.monotonic() + 60 * minutes * repeats,
    )
    for package in {contender.package for contender in chosen if not contender.installed}:
        print(f"{package} is not installed, so it is left out; `make bench` installs it.")
    # Trials go round these. There are enough for the engine to forget a text before it is back.
    traffic = calls(plan.warm_up + 2 * events, conversations)
    print(_setting(plan.contenders), f"Traffic: {describe(traffic)}.", sep="\n", flush=True)

    with local_broker() as broker:
        comparison = Comparison(broker, plan, traffic)
        gc.freeze()
        gc.set_threshold(1_000_000)  # a collection during a trial would count as latency
        warm_broker(broker, comparison.traffic, 3 * seconds)
        clear_contender_core(broker)
        for name, (measure, table) in PARTS.items():
            if name in (parts or PARTS):
                measure(comparison)
                print("", *table(comparison.results), "", sep="\n", flush=True)

    results = comparison.results
    for failure in results.failures:
        print(f"Incomplete: {failure}")
    if results.backlog:
        print(f"Labels that differ from an offline run: {results.wrong_labels:,}")
    print(json.dumps(report.ratios(results)))
    sys.exit(bool(results.wrong_labels))


def _setting(contenders: list[Contender]) -> str:
    packages = ["faust-streaming", "aiokafka", "confluent-kafka", "onnxruntime"]
    packages += {contender.package for contender in contenders} & {"quixstreams"}
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    cores = (
        f"1 for the contender, and {len(LOAD_CORES)} for the broker and the load generator"
        if CAN_PIN
        else "shared, as this machine cannot keep one for the contender"
    )
    return (
        f"Model {Tagger().model_id}, Python {platform.python_version()}, {versions}.\n"
        f"Cores: {cores}."
    )


if __name__ == "__main__":
    main()
