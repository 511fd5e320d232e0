"""The three measurements, taken of each contender in turn and printed as they come."""

import gc
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

from confluent_kafka import KafkaException

from benchmarks.backlog import OfflineLabels, drain
from benchmarks.contenders import OURS, RELAY, Contender
from benchmarks.latency import Load, Search, Trial, highest_rate
from benchmarks.measure import Broker, MeasurementError, engine_rate
from benchmarks.peers import Tuning
from benchmarks.report import LIGHT_RATE, Results
from benchmarks.run import Traffic, encoded, running
from benchmarks.traffic import Event

# Kafka's default. With none, the requests of a fast publisher would fill the broker's core.
_BUSY_PUBLISHER_LINGER_MS = 5
_LOWEST_RATE = 200
# Where a search starts, for each unit of `backlog_share`, if no backlog was drained before it.
_GUESSED_RATE = 20_000


@dataclass(frozen=True)
class Plan:
    contenders: list[Contender]
    backlog: int
    warm_up: int
    trial_seconds: float
    repeats: int
    deadline: float
    """On the monotonic clock. No measurement starts after it."""


def warm_broker(broker: Broker, traffic: Traffic, seconds: float) -> None:
    """Until Java has compiled the broker, whoever is timed first looks several times slower."""
    with running(broker, RELAY, Tuning(), traffic) as run:
        Load(run, linger_ms=0).trial(rate=1000, seconds=seconds)
    with running(broker, OURS, Tuning(), traffic) as run:  # for batches, commits and purges
        Load(run, _BUSY_PUBLISHER_LINGER_MS).trial(rate=3000, seconds=seconds)


class Comparison:
    def __init__(self, broker: Broker, plan: Plan, events: list[Event]) -> None:
        self.results, self.traffic = Results(), Traffic(encoded(events), plan.warm_up)
        self._broker, self._plan, self._began = broker, plan, time.monotonic()
        self._backlog_events = events[: plan.warm_up + plan.backlog]

    def backlog(self) -> None:
        offline = OfflineLabels(self._backlog_events)
        gc.freeze()
        self.results.engine_rates.append(engine_rate(self._backlog_events))
        self._in_turn(lambda c: self._drain(c, offline), thrice=("ours", "quix-batched"))

    def light(self) -> None:
        self._in_turn(self._hold_light_load, thrice=("ours", "relay"))

    def budget(self) -> None:
        self._in_turn(self._search)

    def _in_turn(self, measure: Callable[[Contender], None], thrice: Iterable[str] = ()) -> None:
        """Take turns, so that a slow spell of the machine falls on everyone."""
        everyone = self._plan.contenders
        headline = [contender for contender in everyone if contender.name in thrice]
        for contender in (everyone + headline * 2) * self._plan.repeats:
            with self._noting_failure(contender):
                if time.monotonic() > self._plan.deadline:
                    raise MeasurementError("not measured, as the time was up")
                measure(contender)

    @contextmanager
    def _noting_failure(self, contender: Contender) -> Iterator[None]:
        try:
            yield
        except (MeasurementError, KafkaException, TimeoutError) as error:
            self._say(contender, str(error))
            self.results.failures.append(f"{contender}: {str(error).splitlines()[0]}")

    def _drain(self, contender: Contender, offline: OfflineLabels) -> None:
        count = math.ceil(self._plan.backlog * contender.backlog_share)
        with running(self._broker, contender, contender.for_backlog, self.traffic) as run:
            drained = drain(run, count)
            labels = run.read_from_start(run.written()) if contender.labels else []
        usage, wrong = drained.usage, offline.count_wrong(label.value() for label in labels)
        self.results.wrong_labels += wrong
        self.results.backlog[contender].append(drained)
        if drained.events < count:
            self.results.failures.append(f"{contender}: labelled {drained.events:,} of {count:,}")
        self._say(
            contender,
            f"{drained.events:,} events in {usage.wall_seconds:.2f} s and "
            f"{usage.cpu_seconds:.2f} CPU-seconds, {drained.rate:,.0f}/s",
            f"{wrong:,} of {len(labels):,} labels differ from an offline run",
            *usage.doubts(),
        )

    def _hold_light_load(self, contender: Contender) -> None:
        with running(self._broker, contender, contender.for_light_load, self.traffic) as run:
            # Longer than the others, or one pause of the broker would decide the p99.
            trial = Load(run, linger_ms=0).trial(LIGHT_RATE, 2.5 * self._plan.trial_seconds)
        self.results.light[contender].append(self._said(contender, trial))

    def _search(self, contender: Contender) -> None:
        """Each later tuning is searched only above the best rate so far."""
        drained = self.results.backlog.get(contender)
        guess = _GUESSED_RATE * contender.backlog_share
        ceiling = max(median(run.rate for run in drained) if drained else guess, _LOWEST_RATE)
        kept = None
        for tuning in contender.for_budget:
            with self._noting_failure(contender):
                if kept and kept.best:
                    rate = kept.best.rate
                    found = self._search_with(contender, tuning, 1.25 * rate, floor=rate)
                    kept = found if found.best else kept
                else:
                    kept = self._search_with(contender, tuning, 0.9 * ceiling, _LOWEST_RATE)
        if kept:
            self.results.budget[contender].append(kept)

    def _search_with(
        self, contender: Contender, tuning: Tuning, start: float, floor: float
    ) -> Search:
        seconds = self._plan.trial_seconds
        with running(self._broker, contender, tuning, self.traffic) as run:
            load = Load(run, _BUSY_PUBLISHER_LINGER_MS)
            load.trial(start / 4, seconds)  # a new process has yet to meet most words

            def attempt(rate: float) -> Trial:
                trial = load.trial(rate, seconds, stop_when_over_budget=True)
                return self._said(contender, trial, str(tuning))

            trials = 12 if contender.backlog_share == 1 else 4
            return highest_rate(attempt, start, floor, trials * seconds)

    def _said(self, contender: Contender, trial: Trial, setting: str = "") -> Trial:
        usage = trial.usage
        self._say(
            contender,
            f"{trial.rate:,.0f}/s: median {trial.median_ms:.1f} ms, p99 {trial.p99_ms:.1f} ms",
            f"{usage.cpu_seconds:.2f} CPU-seconds in {usage.wall_seconds:.2f} s",
            f"load cores {usage.load_share:.0%} busy",
            setting,
            *trial.doubts(),
        )
        return trial

    def _say(self, contender: Contender, *facts: str) -> None:
        elapsed = time.monotonic() - self._began
        print(f"[{elapsed:3.0f} s] {contender}: {'; '.join(filter(None, facts))}", flush=True)
