"""Latency under an open-loop load, and the highest rate that keeps it within a budget."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.cores import Usage
from benchmarks.measure import MeasurementError
from benchmarks.run import Run

BUDGET_MS = 50
_CATCH_UP_SECONDS = 10
_SHORTEST_SLEEP = 0.001
_FINE_STEPS, _FINE_STEP, _COARSE_STEP = 7, 0.9, 0.75
_CLOSE_ENOUGH = 1.08
_TRIES_A_RATE = 3


class Trial(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float
    events: int
    publisher_p99_ms: float
    """How late the load generator itself was."""
    usage: Usage

    @property
    def within_budget(self) -> bool:
        return self.p99_ms < BUDGET_MS

    def doubts(self) -> list[str]:
        late = self.publisher_p99_ms > min(BUDGET_MS / 5, self.p99_ms / 2)
        return self.usage.doubts() + ["load generator ran late"] * late


class Load:
    """Publishes on a schedule. Latency runs from when an event was due until its label is read.

    A conversation's labels keep their order, so a label's key is enough to find its event, and
    nothing is decoded. `linger_ms` is the publisher's, and counts in the latency.
    """

    def __init__(self, run: Run, linger_ms: int) -> None:
        self._run, self._producer = run, run.producer(linger_ms)
        self._due: defaultdict[bytes, deque[float]] = defaultdict(deque)
        self._lateness: list[float] = []
        self._stop = threading.Event()
        run.read_from_start(run.written())
        self.trial(rate=100, seconds=0.2)  # the new producer has to connect and get its id

    def trial(self, rate: float, seconds: float, stop_when_over_budget: bool = False) -> Trial:
        """Hold a rate, then wait for every label.

        Raises `MeasurementError` if the contender does not catch up, or repeats a label.
        """
        count, waits, over_budget = math.ceil(rate * seconds), [], 0
        self._lateness.clear()
        self._stop.clear()
        publisher = threading.Thread(target=self._publish, args=(rate, count))
        stopwatch = self._run.stopwatch()
        deadline = time.monotonic() + seconds + _CATCH_UP_SECONDS
        publisher.start()
        try:
            while len(waits) < (len(self._lateness) if self._is_cut_short(publisher) else count):
                records, now = self._run.receive(), time.monotonic()
                if now > deadline:
                    raise MeasurementError(f"it cannot keep up with {rate:,.0f} events/s")
                for record in records:
                    waits.append(wait := (now - self._due[record.key()].popleft()) * 1000)
                    over_budget += wait >= BUDGET_MS
                if stop_when_over_budget and over_budget > count / 100 + 1:
                    self._stop.set()
        except IndexError:
            raise MeasurementError("it repeated a label") from None
        finally:
            self._stop.set()
            publisher.join()
        median, p99 = np.percentile(waits, [50, 99]).tolist()
        return Trial(
            rate=rate,
            median_ms=median,
            p99_ms=p99,
            events=len(waits),
            publisher_p99_ms=float(np.percentile(self._lateness, 99)) * 1000,
            usage=stopwatch.read(),
        )

    def _is_cut_short(self, publisher: threading.Thread) -> bool:
        return self._stop.is_set() and not publisher.is_alive()

    def _publish(self, rate: float, count: int) -> None:
        produce, topic = self._producer.produce, self._run.deployment.input
        began = now = time.monotonic()
        for number in range(count):
            due = began + number / rate
            if due > now:
                time.sleep(max(due - time.monotonic(), _SHORTEST_SLEEP))
                if self._stop.is_set():
                    return
            key, value = next(self._run.records)
            self._due[key].append(due)
            produce(topic, value, key)
            now = time.monotonic()
            self._lateness.append(now - due)


class Search(NamedTuple):
    best: Trial | None
    """The fastest trial that was within the budget."""
    last_miss: Trial | None
    """The slowest that was not."""


def highest_rate(
    attempt: Callable[[float], Trial], start: float, floor: float, seconds: float
) -> Search:
    """Lower the rate from `start` until a trial is within the budget, then climb to the limit.

    A trial that misses ends early, so coming from above is quick. One pause of the machine fails a
    trial, so the climb tries a rate several times. It gives up at `floor`, or after `seconds`.
    """
    rate, misses, deadline = start, [], time.monotonic() + seconds
    while not (best := attempt(rate)).within_budget:
        misses.append(best)
        rate *= _FINE_STEP if len(misses) < _FINE_STEPS else _COARSE_STEP
        if rate <= floor or time.monotonic() > deadline:
            return Search(None, misses[-1])
    failures: list[Trial] = []
    while len(failures) < _TRIES_A_RATE and time.monotonic() < deadline:
        if (faster := attempt(best.rate * _CLOSE_ENOUGH)).within_budget:
            best, failures = faster, []
        else:
            failures.append(faster)
    return Search(best, failures[-1] if failures else None)
