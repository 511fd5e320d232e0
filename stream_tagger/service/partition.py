"""What a worker knows of one partition number: its table, its offsets, its route and its clock.

A conversation's home is the partition that its id hashes to. Records that land elsewhere are
forwarded to the home's inbox. A replay has to apply records in the same order as the first run, so
a home reads one log at a time: its input partition while it is *direct*, or its inbox while it is
*routed*, when it forwards its own input there too. It changes between the two only at a commit.

A record's position is `(next inbox offset, input offset)` if applied directly, and
`(its inbox offset + 1, -1)` if from the inbox. Positions rise in the order of application.
"""

import base64
from collections import deque

import msgspec
from aiokafka import ConsumerRecord

from stream_tagger.service.table import Table
from stream_tagger.state import Position

_QUIET_MS = 60_000
"""How long after its last stray record a partition goes back to being direct."""
_GRACE_MS = 60_000


class Mark(msgspec.Struct, array_like=True, gc=False):
    """The last record applied from one input partition."""

    offset: int = -1
    timestamp: int = -1


class Committed(msgspec.Struct, array_like=True):
    """Stored as the metadata of the inbox's committed offset."""

    owner: bytes = b""
    routed: bool = False
    clean: bool = True
    """The owner applied nothing after this commit."""
    marks: dict[int, Mark] = {}

    def encode(self) -> str:
        return base64.b64encode(msgspec.msgpack.encode(self)).decode()

    @classmethod
    def decode(cls, metadata: str) -> "Committed":
        """An operator's reset of the offsets leaves no metadata, or another tool's."""
        try:
            return msgspec.msgpack.decode(base64.b64decode(metadata), type=cls)
        except ValueError:
            return cls()


class Partition:
    def __init__(self, number: int, committed: Committed, next_input: int, next_inbox: int) -> None:
        self.number = number
        self.table = Table()
        self.next_input = next_input
        self.next_inbox = next_inbox
        self.marks = committed.marks
        self.routed = self.committed_routed = committed.routed
        self.direct_until = 0
        """An owner that crashed may have applied input up to here directly, so we must as well."""
        self.waiting: list[ConsumerRecord] = []
        """Inbox records that were fetched before the partition was routed."""
        self.last_stray = 0
        self.last_forwarded = -1
        self.lag = 0
        self.clock = 0
        """Stream time in milliseconds: the latest record's, running on when there is no backlog."""
        self._past_clocks: deque[tuple[int, int]] = deque()

    @property
    def position(self) -> Position:
        return self.next_inbox, -1 if self.routed else self.next_input - 1

    def committed(self, clean: bool) -> Committed:
        return Committed(self.table.owner, self.routed, clean, self.marks)

    def first_sight(self, source: int, offset: int, timestamp: int) -> bool:
        """False for a record forwarded twice. Its time tells it from one of a recreated topic."""
        mark = self.marks.get(source)
        if mark is None:
            mark = self.marks[source] = Mark()
        elif offset <= mark.offset and timestamp <= mark.timestamp:
            return False
        mark.offset, mark.timestamp = offset, max(timestamp, mark.timestamp)
        return True

    def expect_strays(self, now: int) -> None:
        self.last_stray = now
        self.routed = self.routed or self.next_input >= self.direct_until

    def can_go_direct(self, now: int) -> bool:
        """Only when all of its own input that it forwarded has come back through the inbox."""
        return (
            self.routed
            and now - self.last_stray > _QUIET_MS
            and self.last_forwarded <= self.marks.get(self.number, Mark()).offset
        )

    def expiry_clock(self, now: int, idle_ms: int, caught_up: bool) -> int:
        """Give the clock before which an untouched conversation can be dropped.

        It lags, so that a record that is still on its way finds the state that it would have.
        """
        if caught_up and self._past_clocks and self._past_clocks[-1][1] == self.clock:
            self.clock = min(self.clock + now - self._past_clocks[-1][0], now)
        self._past_clocks.append((now, self.clock))
        lagging = 0
        while now - self._past_clocks[0][0] > min(idle_ms, _GRACE_MS):
            lagging = self._past_clocks.popleft()[1]
        return lagging - idle_ms
