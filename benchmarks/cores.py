"""One core for the contender, and the rest for the broker and the load generator."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

CAN_PIN = hasattr(os, "sched_setaffinity") and len(os.sched_getaffinity(0)) > 1
*LOAD_CORES, CONTENDER_CORE = sorted(os.sched_getaffinity(0)) if CAN_PIN else [0, 0]


def keep_off_contender_core(pid: int) -> None:
    """Move every thread of a running process to the load cores."""
    if CAN_PIN:
        for thread in psutil.Process(pid).threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, LOAD_CORES)


@contextmanager
def on_contender_core() -> Iterator[None]:
    """Pin the calling thread. A process that it starts inherits the core, for all its threads."""
    if not CAN_PIN:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {CONTENDER_CORE})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    """The contender's, over all its threads."""
    load_share: float
    """How busy the cores of the broker and the load generator were, from 0 to 1."""
    foreign_share: float
    """How much of the contender's core went to something else."""

    def doubts(self) -> list[str]:
        """Say what may have limited a measurement, other than the contender."""
        found = []
        if self.load_share > 0.9:
            found.append("broker and load generator at their limit")
        if self.foreign_share > 0.15:
            found.append(f"other work took {self.foreign_share:.0%} of the core")
        return found


class Stopwatch:
    """Measures a process, and the cores around it, from the moment it is made."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self._began, self._cpu, self._idle = time.monotonic(), self._cpu_seconds(), _idle_seconds()

    def read(self) -> Usage:
        wall, cpu = time.monotonic() - self._began, self._cpu_seconds() - self._cpu
        if not CAN_PIN:
            return Usage(wall, cpu, load_share=0, foreign_share=0)
        busy = [
            1 - (now - then) / wall for now, then in zip(_idle_seconds(), self._idle, strict=True)
        ]
        return Usage(
            wall,
            cpu,
            load_share=sum(busy[core] for core in LOAD_CORES) / len(LOAD_CORES),
            foreign_share=busy[CONTENDER_CORE] - cpu / wall,
        )

    def _cpu_seconds(self) -> float:
        times = self._process.cpu_times()
        return times.user + times.system


def _idle_seconds() -> list[float]:
    return [core.idle + getattr(core, "iowait", 0) for core in psutil.cpu_times(percpu=True)]
