"""What a worker counts, and its health. No metric holds words, speakers or conversation ids."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from stream_tagger.engine import Engine
from stream_tagger.labels import Label
from stream_tagger.service.partition import Partition

_PREFIX = "stream_tagger_"
_CHECKPOINTS_TO_BE_SOUND = 5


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
        self.lags: Mapping[int, int] = {}
        self.dead_letters: Counter[str] = Counter()
        self.forwarded = self.routed = self.expired = self.late = self.lost = 0
        self.damaged_states = self.failures_in_a_row = 0
        self._engine = engine
        self._records = self._refused_sends = self._failures = self._checkpoints_in_a_row = 0
        self._acts = Counter(dict.fromkeys(engine.groups, 0))
        self._labels = {"final": 0, "interim": 0}
        self._batch_sizes = _Histogram(1, 4, 16, 64, 256, 1024)
        self._latencies = _Histogram(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
        self._progress_at = self._sound_at = time.monotonic()

    def note_progress(self, serving: bool = False) -> None:
        """A worker that keeps failing just after it starts is not sound, despite its progress."""
        self._progress_at = time.monotonic()
        self._checkpoints_in_a_row += serving
        if not self.failures_in_a_row or self._checkpoints_in_a_row >= _CHECKPOINTS_TO_BE_SOUND:
            self.failures_in_a_row, self._sound_at = 0, self._progress_at

    def note_failure(self) -> None:
        self._failures += 1
        self.failures_in_a_row += 1
        self._checkpoints_in_a_row, self.ready, self.partitions = 0, False, {}

    def refused(self) -> None:
        self._refused_sends += 1

    def stalled_seconds(self) -> float:
        """Time since the last checkpoint, which an idle worker also makes, or step of recovery."""
        return time.monotonic() - self._progress_at

    def unsound_seconds(self) -> float:
        return time.monotonic() - self._sound_at

    def live(self) -> int:
        return sum(len(partition.live) for partition in self.partitions.values())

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
            ("records", "Records that reached their conversation's partition", self._records),
            ("forwarded", "Records sent on to the inbox", self.forwarded),
            ("late_records", "Records overtaken by a later one of their conversation", self.late),
            ("lost_records", "Records that the broker deleted before they were read", self.lost),
            ("words", "Words read", model.words_read),
            ("unknown_words", "Words new to the model", model.words_read - model.words_known),
            ("expired_conversations", "Conversations freed for being idle", self.expired),
            ("model_changes", "Conversations met from another model", counts["another_model"]),
            ("damaged_states", "Stored states that were refused", self.damaged_states),
            ("refused_sends", "Batches that had to be sent again", self._refused_sends),
            ("failed_sessions", "Restarts from the last commit", self._failures),
        ):
            yield CounterMetricFamily(_PREFIX + name, meaning, value)
        for name, meaning, level in (
            ("live_conversations", "Conversations whose state is held", self.live()),
            ("routed_partitions", "Partitions that read through their inbox", self.routed),
            ("stalled_seconds", "Time since the last progress", self.stalled_seconds()),
            ("ready", "1 once recovery is done", self.ready),
        ):
            yield GaugeMetricFamily(_PREFIX + name, meaning, level)
        skipped = {reason: counts[reason] for reason in ("empty", "repeat", "replayed")}
        counter, gauge = CounterMetricFamily, GaugeMetricFamily
        for kind, name, meaning, label, values in (
            (counter, "labels", "Labels made", "kind", self._labels),
            (counter, "acts", "Acts in final labels", "group", self._acts),
            (counter, "skipped", "Events that needed no label", "reason", skipped),
            (counter, "dead_letters", "Records refused", "reason", self.dead_letters),
            (gauge, "lag", "Records not yet read", "partition", self.lags),
            (gauge, "model_info", "The model in use", "model", {self._engine.model_id: 1}),
        ):
            family = kind(_PREFIX + name, meaning, labels=[label])
            for key, value in values.items():
                family.add_metric([str(key)], value)
            yield family
        yield self._batch_sizes.family("batch_size", "Records in a batch")
        yield self._latencies.family(
            "latency_seconds", "From a record's timestamp until its label is ready to send"
        )
