"""Run many faults: half through the inbox and half with --trust-keys, the last on three brokers."""

import argparse
import random
import statistics
import sys
import tempfile
from collections import defaultdict

from tests.faults.suite import FAULTS, Suite
from tests.harness.processes import Broker, Cluster

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=100, help="on one broker; six more follow")
parser.add_argument("--seed", type=int, default=1)
arguments = parser.parse_args()
rng, waits, verdicts = random.Random(arguments.seed), defaultdict(list), []


def run(broker, trust_keys, plan):
    suite = Suite(broker, arguments.seed + trust_keys, trust_keys=trust_keys)
    verdicts.append(suite.run(rng.sample(plan, len(plan))))
    print(f"{type(broker).__name__}, {trust_keys=}, {len(plan)} faults: {verdicts[-1]}", flush=True)
    for fault, seconds in suite.waits.items():
        waits[fault] += seconds


with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
    for trust_keys in (False, True):
        kinds = [fault for fault in FAULTS if not (trust_keys and fault == "refuse_inbox")]
        run(broker, trust_keys, [kinds[n % len(kinds)] for n in range(arguments.faults // 2)])
with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
    for trust_keys in (False, True):
        run(cluster, trust_keys, ["kill_replica"] * 3)

print("\n| fault | times | longest wait for a label: median | worst |\n| --- | --- | --- | --- |")
for fault in filter(waits.__contains__, (*FAULTS, "kill_replica")):
    seconds = waits[fault]
    print(
        f"| {fault} | {len(seconds)} | {statistics.median(seconds):.1f} s | {max(seconds):.1f} s |"
    )
sys.exit(not all(verdict.kept_the_promise for verdict in verdicts))
