"""The results, as the tables of docs/speed.md and as ratios."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks.backlog import Drained
from benchmarks.contenders import Contender
from benchmarks.latency import BUDGET_MS, Search, Trial

LIGHT_RATE = 500

Figures = dict[tuple[str, int], float]
"""One figure for each contender, by its name and its hops."""


@dataclass
class Results:
    backlog: dict[Contender, list[Drained]] = field(default_factory=lambda: defaultdict(list))
    light: dict[Contender, list[Trial]] = field(default_factory=lambda: defaultdict(list))
    budget: dict[Contender, list[Search]] = field(default_factory=lambda: defaultdict(list))
    engine_rates: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    wrong_labels: int = 0


def backlog_table(results: Results) -> Iterator[str]:
    yield from _head(
        "draining a backlog",
        *("hops", "events", "wall, s", "CPU, s", "events/s", "events for each CPU-second"),
        "ours is",
    )
    rates = _medians(results.backlog, lambda run: run.rate)
    for contender, runs in _by_hops(results.backlog):
        yield _row(
            contender.title,
            contender.hops,
            f"{min(run.events for run in runs):,}",
            f"{median(run.usage.wall_seconds for run in runs):.2f}",
            f"{median(run.usage.cpu_seconds for run in runs):.2f}",
            _spread([run.rate for run in runs]) + _remark(run.usage.doubts() for run in runs),
            f"{median(run.rate_by_cpu for run in runs):,.0f}",
            _lead(rates, contender),
        )
    if results.engine_rates:
        yield _row("The engine alone", *[""] * 4, _spread(results.engine_rates), "", "")


def light_table(results: Results) -> Iterator[str]:
    yield from _head(
        f"at {LIGHT_RATE} events/s", "hops", "median, ms", "p99, ms", "share of a core"
    )
    for contender, trials in _by_hops(results.light):
        yield _row(
            contender.title,
            contender.hops,
            _spread([trial.median_ms for trial in trials], 1),
            _spread([trial.p99_ms for trial in trials], 1) + _remark(t.doubts() for t in trials),
            f"{median(map(_core_share, trials)):.0%}",
        )


def budget_table(results: Results) -> Iterator[str]:
    title = f"with p99 under {BUDGET_MS} ms"
    yield from _head(
        title, "hops", "events/s", "median, ms", "p99, ms", "share of a core", "ours is"
    )
    rates = _medians(results.budget, _rate_found)
    for contender, searches in _by_hops(results.budget):
        best, miss = sorted(searches, key=_rate_found)[len(searches) // 2]
        if best is None:
            none = f"none, down to {miss.rate:,.0f}" + _remark([miss.doubts()])
            yield _row(contender.title, contender.hops, none, *[""] * 4)
            continue
        yield _row(
            contender.title,
            contender.hops,
            _spread(list(map(_rate_found, searches)))
            + _remark([miss.doubts() if miss else ["no limit was reached"]]),
            f"{best.median_ms:.0f}",
            f"{best.p99_ms:.0f}",
            f"{_core_share(best):.0%}",
            _lead(rates, contender),
        )


def ratios(results: Results) -> dict[str, float | None]:
    """Ours over each peer with as many hops. A ratio that lacks either figure is None."""
    rates = _medians(results.backlog, lambda run: run.rate)
    by_cpu = _medians(results.backlog, lambda run: run.rate_by_cpu)
    within = _medians(results.budget, _rate_found)
    medians = _medians(results.light, lambda trial: trial.median_ms)
    tails = _medians(results.light, lambda trial: trial.p99_ms)
    found = {}
    for prefix, hops in (("", 2), ("trusted_", 1)):
        rates["engine", hops] = median(results.engine_rates or [0])
        for key, figures, peers in (
            ("vs_quix_within_budget", within, ("quix-batched", "quix")),
            ("vs_quix_batched", rates, ("quix-batched",)),
            ("vs_quix_batched_by_cpu", by_cpu, ("quix-batched",)),
            ("vs_quix", rates, ("quix",)),
            ("vs_faust_take", rates, ("faust-take",)),
            ("vs_faust", rates, ("faust",)),
            ("vs_engine", rates, ("engine",)),
            ("median_vs_relay", medians, ("relay",)),
            ("p99_vs_relay", tails, ("relay",)),
        ):
            # A failure of the first peer must not leave us compared with a weaker one.
            ours, first = figures.get(("ours", hops)), figures.get((peers[0], hops))
            theirs = max(figures.get((peer, hops), 0) for peer in peers)
            found[prefix + key] = round(ours / theirs, 2) if ours and first else None
    return found


def _rate_found(search: Search) -> float:
    return search.best.rate if search.best else 0


def _core_share(trial: Trial) -> float:
    return trial.usage.cpu_seconds / trial.usage.wall_seconds


def _medians(runs: dict[Contender, list], figure: Callable) -> Figures:
    return {(c.name, c.hops): median(map(figure, of_one)) for c, of_one in runs.items()}


def _by_hops(runs: dict[Contender, list]) -> list[tuple[Contender, list]]:
    return sorted(runs.items(), key=lambda item: -item[0].hops)


def _lead(rates: Figures, peer: Contender) -> str:
    ours, theirs = rates.get(("ours", peer.hops)), rates[peer.name, peer.hops]
    return f"{ours / theirs:.2f}×" if ours and theirs and peer.name != "ours" else ""


def _remark(doubts_of_runs: Iterable[list[str]]) -> str:
    """Mention the doubts about a median, if most of its runs had any."""
    runs = list(doubts_of_runs)
    doubtful = [doubts for doubts in runs if doubts]
    return f" ({'; '.join(doubtful[0])})" if len(doubtful) > len(runs) / 2 else ""


def _spread(values: Sequence[float], digits: int = 0) -> str:
    middle, low, high = (f"{v:,.{digits}f}" for v in (median(values), min(values), max(values)))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle


def _head(*titles: str) -> list[str]:
    return [_row(*titles), _row(*["---"] * len(titles))]


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
