"""The benchmarks run, at sizes too small to time anything, and report what they should."""

import json
import subprocess
import sys
from collections import Counter

import msgspec
import pytest

from benchmarks import report
from benchmarks.backlog import Drained, OfflineLabels, drain
from benchmarks.contenders import CONTENDERS
from benchmarks.cores import Usage
from benchmarks.latency import Load, Search, Trial, highest_rate
from benchmarks.measure import MeasurementError
from benchmarks.run import Traffic, encoded, running
from benchmarks.traffic import calls
from harness.processes import ROOT

BY_NAME = {(contender.name, contender.hops): contender for contender in CONTENDERS}
USAGE = Usage(wall_seconds=1, cpu_seconds=1, load_share=0.5, foreign_share=0)


def benchmark(module, *arguments):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.splitlines()


def trial(rate, p99_ms=10):
    return Trial(rate, median_ms=5, p99_ms=p99_ms, events=100, publisher_p99_ms=0, usage=USAGE)


def test_traffic_has_nine_words_a_turn_and_only_short_turns_recur():
    texts = [event["text"] for event in calls(20_000)]
    lengths = [len(text.split()) for text in texts]
    assert 8.5 < sum(lengths) / len(lengths) < 9.5
    assert max(lengths) > 100
    assert 0.31 < sum(length <= 3 for length in lengths) / len(lengths) < 0.36
    assert max(len(text.split()) for text, times in Counter(texts).items() if times > 1) <= 3
    assert not [text for text in texts if "[" in text or "=>" in text]


@pytest.mark.parametrize(
    ("name", "hops"),
    [("ours", 1), ("quix-batched", 2), ("quix", 1), ("faust-take", 2), ("faust", 1)],
)
def test_a_contender_labels_as_an_offline_run_does(broker, name, hops):
    contender, events = BY_NAME[name, hops], calls(120, conversations=20)
    if not contender.installed:
        pytest.skip(f"{contender.package} is not installed; `make bench` installs it")
    with running(broker, contender, contender.for_budget[0], Traffic(encoded(events), 20)) as run:
        assert drain(run, 100).events == 100
        values = [label.value() for label in run.read_from_start(120)]
    assert OfflineLabels(events).count_wrong(values) == 0


def test_a_changed_or_repeated_label_counts_as_wrong(tagger):
    events = calls(3, conversations=1)
    first, second, third = tagger.tag_many(events)
    third.confidence += 0.01
    values = map(msgspec.json.encode, [first, second, second, third])
    assert OfflineLabels(events).count_wrong(values) == 2


def test_a_trial_waits_for_every_label_and_notices_a_dead_contender(broker):
    relay = BY_NAME["relay", 2]
    with running(broker, relay, relay.for_light_load, Traffic(encoded(calls(50, 5)), 5)) as run:
        load = Load(run, linger_ms=0)
        found = load.trial(rate=400, seconds=0.25)
        assert found.events == 100
        assert 0 < found.median_ms <= found.p99_ms
        run.process.kill()
        with pytest.raises(MeasurementError, match="exited"):
            load.trial(rate=400, seconds=0.25)


@pytest.mark.parametrize("limit", [900, 4000, 9999, 25_000])
def test_the_search_ends_close_under_the_limit(limit):
    def attempt(rate):
        return trial(rate, p99_ms=10 if rate <= limit else 80)

    best, miss = highest_rate(attempt, start=10_000, floor=200, seconds=60)
    assert limit / 1.08 <= best.rate <= limit < miss.rate
    assert highest_rate(attempt, start=4 * limit, floor=2 * limit, seconds=60).best is None


def test_ratios_compare_equal_hops_and_take_the_better_quix():
    results = report.Results()
    for key, rate in {
        ("ours", 2): 6000,
        ("ours", 1): 9000,
        ("quix-batched", 2): 2000,
        ("quix", 2): 3000,
        ("quix", 1): 1000,
    }.items():
        results.backlog[BY_NAME[key]].append(Drained(rate, USAGE))
        results.budget[BY_NAME[key]].append(Search(trial(rate), trial(rate + 1, p99_ms=80)))
    assert {name: ratio for name, ratio in report.ratios(results).items() if ratio} == {
        "vs_quix_within_budget": 2,
        "vs_quix_batched": 3,
        "vs_quix_batched_by_cpu": 3,
        "vs_quix": 2,
        "trusted_vs_quix": 9,
    }
    rows = report.budget_table(results)
    assert "| Quix Streams, batching | 2 | 2,000 | 5 | 10 | 100% | 3.00× |" in rows


def test_the_comparison_prints_tables_and_ends_with_json(kafka_jars):
    sizes = "--events", 200, "--conversations", 20, "--seconds", 0.1
    lines = benchmark("benchmarks", "--only", "relay", "--hops", 1, *sizes)
    assert sum(line.startswith("| A bare relay") for line in lines) == 2
    assert {"vs_quix_batched", "vs_quix_within_budget"} <= json.loads(lines[-1]).keys()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="it needs the project's git history")
def test_the_interfaces_are_timed_beside_a_commit():
    lines = benchmark("benchmarks.interfaces", "--against", "HEAD", "--lines", 100, "--repeats", 1)
    assert sum(line.startswith("| `") for line in lines) == 6
