"""The same job on other frameworks. Each module is a program that takes its `Job` as JSON."""

import sys

import msgspec

PARTITIONS = 8


class Tuning(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a peer trades between latency and throughput."""

    linger_ms: int = 0
    """How long its producer gathers records."""
    batch_ms: int = 0
    """How long it gathers events for one call to the engine."""
    fetch_ms: int = 0
    """How long the broker gathers records for one fetch. Faust has no such setting."""

    def __str__(self) -> str:
        return ", ".join(f"{name}={ms}" for name, ms in msgspec.to_builtins(self).items())


class Job(msgspec.Struct):
    broker: str
    source: str
    sink: str
    folder: str
    repartitions: bool
    tuning: Tuning


def given_job() -> Job:
    return msgspec.json.decode(sys.argv[1], type=Job)
