"""Who is compared, and the settings that each gets for each measurement."""

import sys
from dataclasses import dataclass, replace
from importlib.util import find_spec

from benchmarks.peers import Tuning

_NO_WAITS = Tuning()


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    module: str | None = None
    """Its program in `benchmarks.peers`, or None for our worker."""
    package: str = "faust"
    repartitions: bool = True
    backlog_share: float = 1
    """How much of the backlog it gets, so that a slow peer also finishes in a few seconds."""
    for_backlog: Tuning = _NO_WAITS
    for_light_load: Tuning = _NO_WAITS
    for_budget: tuple[Tuning, ...] = (_NO_WAITS,)
    """The search tries each, and reports the best."""

    @property
    def installed(self) -> bool:
        # Once it is imported, Faust has no spec to find.
        return self.package in sys.modules or find_spec(self.package) is not None

    @property
    def hops(self) -> int:
        return 2 if self.repartitions else 1

    @property
    def labels(self) -> bool:
        return self.module != "relay"

    def __str__(self) -> str:
        return f"{self.name}, {'two hops' if self.repartitions else 'one hop'}"


OURS = Contender("ours", "stream-tagger")
RELAY = Contender("relay", "A bare relay, with no model", "relay", for_budget=())
_PEERS = (
    Contender(
        "quix-batched",
        "Quix Streams, batching",
        "quix_batched",
        package="quixstreams",
        for_backlog=Tuning(linger_ms=50, batch_ms=200),
        for_budget=(
            Tuning(linger_ms=2, batch_ms=5),
            Tuning(linger_ms=5, batch_ms=10),
            Tuning(linger_ms=1, batch_ms=3, fetch_ms=5),
        ),
    ),
    Contender(
        "quix",
        "Quix Streams, per event",
        "quix",
        package="quixstreams",
        backlog_share=0.15,
        for_backlog=Tuning(linger_ms=50),
        for_budget=(Tuning(linger_ms=10),),
    ),
    Contender(
        "faust-take",
        "Faust, batching with `take()`",
        "faust_take",
        backlog_share=0.2,
        for_backlog=Tuning(linger_ms=20, batch_ms=200),
        for_light_load=Tuning(batch_ms=1),
        for_budget=(Tuning(batch_ms=10),),
    ),
    Contender(
        "faust",
        "Faust, a stock agent",
        "stock_faust",
        backlog_share=0.06,
        for_backlog=Tuning(linger_ms=20),
        for_budget=(Tuning(linger_ms=5),),
    ),
)
CONTENDERS = [
    replace(contender, repartitions=repartitions)
    for contender in (OURS, *_PEERS, RELAY)
    for repartitions in (True, False)
]
