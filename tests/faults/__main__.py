"""Run many faults: half through the inbox and half with --trust-keys, the last on three brokers.

SIGTERM ends the run after the fault in hand, with a verdict on those so far.
"""

import argparse
import random
import signal
import statistics
import sys
import tempfile
import threading
from collections import defaultdict
from itertools import takewhile

from harness.processes import Broker, Cluster
from tests.faults.suite import FAULTS, Suite

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=100, help="on one broker; six more follow")
parser.add_argument("--rate", type=int, default=200, help="events a second")
parser.add_argument("--only", choices=["inbox", "trust-keys", "replicas"], help="run one part")
parser.add_argument("--seed", type=int, default=1)
arguments = parser.parse_args()
rng, waits, verdicts = random.Random(arguments.seed), defaultdict(list), []
stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())


def run(broker, trust_keys, plan):
    suite = Suite(broker, arguments.seed + trust_keys, trust_keys=trust_keys, rate=arguments.rate)
    faults = takewhile(lambda _: not stopping.is_set(), plan)
    verdicts.append(suite.run(faults, patience=180))
    count = sum(map(len, suite.waits.values()))
    print(f"{type(broker).__name__}, {trust_keys=}, {count} faults: {verdicts[-1]}", flush=True)
    for fault, seconds in suite.waits.items():
        waits[fault] += seconds


for part, trust_keys in (("inbox", False), ("trust-keys", True)):
    if arguments.only in (None, part) and not stopping.is_set():
        kinds = [fault for fault in FAULTS if not (trust_keys and fault == "refuse_inbox")]
        with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
            rounds = [f for _ in range(arguments.faults) for f in rng.sample(kinds, len(kinds))]
            run(broker, trust_keys, rounds[: arguments.faults // 2])
if arguments.only in (None, "replicas") and not stopping.is_set():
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
