"""What a worker counts, and its health. No metric holds words, speakers or conversation ids."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from stream_tagger.engine import Engine
from stream_tagger.labels import Label
from stream_tagger.service.partition import Partition

_PREFIX = "stream_tagger_"


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class _Histogram:
    """prometheus_client's own takes a lock for each value, which would show in the throughput."""

    def __init__(self, *bounds: float) -> None:
        self._bounds = bounds
        self._counts = [0] * (len(bounds) + 1)
        self._sum = 0.0

    def observe(self, value: float, times: int = 1) -> None:
        self._counts[bisect_left(self._bounds, value)] += times
        self._sum += value * times

    def family(self, name: str, meaning: str) -> Metric:
        buckets = list(
            zip([*map(str, self._bounds), "+Inf"], accumulate(self._counts), strict=True)
        )
        return HistogramMetricFamily(_PREFIX + name, meaning, buckets, self._sum)


class Metrics(Collector):
    def __init__(self, engine: Engine) -> None:
        self.ready = self.was_ready = False
        self.partitions: Mapping[int, Partition] = {}
        self.dead_letters: Counter[str] = Counter()
        self.forwarded = self.expired = self.damaged_states = self.failed_sessions = 0
        self._engine = engine
        self._records = 0
        self._acts = Counter(dict.fromkeys(engine.groups, 0))
        self._labels = {"final": 0, "interim": 0}
        self._batch_sizes = _Histogram(1, 4, 16, 64, 256, 1024)
        self._latencies = _Histogram(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
        self._progress_at = time.monotonic()

    def note_progress(self) -> None:
        self._progress_at = time.monotonic()

    def stalled_seconds(self) -> float:
        """Time since the last checkpoint, which an idle worker also makes, or step of recovery."""
        return time.monotonic() - self._progress_at

    def live_conversations(self) -> int:
        return sum(len(partition.table) for partition in self.partitions.values())

    def observe_batch(self, size: int, timestamps: list[int]) -> None:
        self._records += size
        self._batch_sizes.observe(size)
        now = now_ms()
        for timestamp, times in Counter(timestamps).items():
            self._latencies.observe(max(now - timestamp, 0) / 1000, times)

    def observe_labels(self, labels: list[Label]) -> None:
        finals = [label for label in labels if label.final]
        self._labels["final"] += len(finals)
        self._labels["interim"] += len(labels) - len(finals)
        self._acts.update([segment.group for label in finals for segment in label.segments])

    def collect(self) -> Iterator[Metric]:
        counts, model = self._engine.counts, self._engine.model
        for name, meaning, value in (
            ("records", "Records read from the input and the inbox", self._records),
            ("forwarded", "Records sent on to their conversation's partition", self.forwarded),
            ("words", "Words read", model.words_read),
            (
                "unknown_words",
                "Words that the model does not know",
                model.words_read - model.words_known,
            ),
            ("expired_conversations", "Conversations freed for being idle", self.expired),
            (
                "model_changes",
                "Conversations that lost context to a new model",
                counts["another_model"],
            ),
            ("damaged_states", "Stored states that were refused", self.damaged_states),
            (
                "failed_sessions",
                "Times the worker started again from its last commit",
                self.failed_sessions,
            ),
        ):
            yield CounterMetricFamily(_PREFIX + name, meaning, value)
        skipped = {reason: counts[reason] for reason in ("empty", "repeat")}
        for name, meaning, label, values in (
            ("labels", "Labels made", "kind", self._labels),
            ("acts", "Acts in final labels", "group", self._acts),
            ("skipped", "Events that needed no label", "reason", skipped),
            ("dead_letters", "Records refused", "reason", self.dead_letters),
        ):
            yield _labelled(
                CounterMetricFamily(_PREFIX + name, meaning, labels=[label]), values.items()
            )
        for name, meaning, level in (
            ("live_conversations", "Conversations whose state is held", self.live_conversations()),
            (
                "routed_partitions",
                "Partitions that read through their inbox",
                sum(p.routed for p in self.partitions.values()),
            ),
            ("stalled_seconds", "Time since the last progress", self.stalled_seconds()),
            ("ready", "1 once recovery is done", self.ready),
        ):
            yield GaugeMetricFamily(_PREFIX + name, meaning, level)
        lag = GaugeMetricFamily(_PREFIX + "lag", "Records not yet read", labels=["partition"])
        yield _labelled(lag, ((str(number), p.lag) for number, p in self.partitions.items()))
        info = GaugeMetricFamily(_PREFIX + "model_info", "The model in use", labels=["model"])
        yield _labelled(info, [(self._engine.model_id, 1)])
        yield self._batch_sizes.family("batch_size", "Records in a batch")
        yield self._latencies.family(
            "latency_seconds", "From a record's timestamp until its label is ready to send"
        )


def _labelled(
    family: CounterMetricFamily | GaugeMetricFamily, values: Iterable[tuple[str, int]]
) -> Metric:
    for label, value in values:
        family.add_metric([label], value)
    return family
