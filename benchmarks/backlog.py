"""How fast a contender drains a backlog, and whether its labels are right."""

import signal
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from benchmarks.cores import Usage
from benchmarks.run import Run
from benchmarks.traffic import Event
from stream_tagger import Label, Tagger

_LONGEST_SECONDS = 20
_decode_label = msgspec.json.Decoder(Label).decode


class Drained(NamedTuple):
    events: int
    """Fewer than were published, if the time ran out."""
    usage: Usage

    @property
    def rate(self) -> float:
        return self.events / self.usage.wall_seconds

    @property
    def rate_by_cpu(self) -> float:
        return self.events / max(self.usage.cpu_seconds, 0.01)


def drain(run: Run, count: int) -> Drained:
    """Pause the contender, publish a backlog, and time it from waking to its last label.

    Timing from the first label would hide the work of a first hop that runs ahead of the second.
    """
    before = run.written()
    run.process.signal(signal.SIGSTOP)
    run.publish(count)
    stopwatch = run.stopwatch()
    run.process.signal(signal.SIGCONT)
    written = run.wait_for_labels(before + count, _LONGEST_SECONDS)
    return Drained(written - before, stopwatch.read())


class OfflineLabels:
    """What `Tagger` makes of the events, to hold each contender's labels against."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._labels = {}
        for label in Tagger().tag_many(events):
            label.id = ""  # it names the event's place in Kafka or in a file
            self._labels[label.conversation_id, label.seq] = label

    def count_wrong(self, values: Iterable[bytes]) -> int:
        """Count the encoded labels that differ in any field but the id, or that come twice."""
        wrong, seen = 0, set()
        for label in map(_decode_label, values):
            label.id, place = "", (label.conversation_id, label.seq)
            wrong += place in seen or label != self._labels.get(place)
            seen.add(place)
        return wrong
