"""Run many faults, half with every record on its home partition and half with strays."""

import argparse
import random
import statistics
import sys
import tempfile
from collections import defaultdict

from tests.faults.suite import FAULTS, Suite
from tests.harness.processes import Broker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=104)
parser.add_argument("--seed", type=int, default=1)
arguments = parser.parse_args()

plan = [FAULTS[number % len(FAULTS)] for number in range(arguments.faults)]
random.Random(arguments.seed).shuffle(plan)
waits, verdicts = defaultdict(list), []
with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
    for strays in (False, True):
        suite = Suite(broker, arguments.seed + strays, strays=strays)
        verdicts.append(suite.run(plan[strays::2]))
        print(f"strays={strays}: {verdicts[-1]}", flush=True)
        for fault, seconds in suite.waits.items():
            waits[fault] += seconds

print("\n| fault | times | longest wait for a label: median | worst |\n| --- | --- | --- | --- |")
for fault in filter(waits.__contains__, FAULTS):
    seconds = waits[fault]
    print(
        f"| {fault} | {len(seconds)} | {statistics.median(seconds):.1f} s | {max(seconds):.1f} s |"
    )
sys.exit(not all(verdict.kept_the_promise for verdict in verdicts))
