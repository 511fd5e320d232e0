"""Making progress durable. The order of the steps is what the delivery promise rests on."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from stream_tagger.kafka.outbox import Delivery, Outbox, acknowledged
from stream_tagger.service.changelog import ChangelogRecord, states_of, tombstones_of
from stream_tagger.service.partition import Changes

_RECORDS_A_TURN = 200
"""Labels get the event loop back after this many records are written."""
_MOST_TURNS = 32
"""In a backlog turns are rare, and changes would otherwise pile up faster than they are written."""


@dataclass
class Checkpoint:
    """A snapshot, taken between two batches, that is written while labelling goes on."""

    outputs: list[Delivery]
    """The labels, dead letters and forwarded records up to the snapshot."""
    outbox: Outbox
    changelog: str
    changes: list[Changes]
    commit: Callable[[], Awaitable[None]]

    async def run(self) -> None:
        # A state that is stored makes a replay skip its records, so their labels come first.
        await self.await_outputs()
        # A commit keeps records from being read again, so their states come first.
        await self.store_states()
        await self.commit_offsets()
        # A replay needs the states of ended conversations, and only the owner's commit succeeds.
        await self.delete_states()

    async def await_outputs(self) -> None:
        await acknowledged(self.outputs)

    async def store_states(self) -> None:
        await self._write(states_of)

    async def commit_offsets(self) -> None:
        await self.commit()

    async def delete_states(self) -> None:
        await self._write(tombstones_of)

    async def _write(self, records_of: Callable[[Changes], Iterable[ChangelogRecord]]) -> None:
        changed = sum(len(changes.states) + len(changes.deleted) for changes in self.changes)
        a_turn = max(_RECORDS_A_TURN, changed // _MOST_TURNS)
        for changes in self.changes:
            for count, record in enumerate(records_of(changes)):
                self.outbox.add(self.changelog, changes.number, *record)
                if count % a_turn == 0:
                    await asyncio.sleep(0)
                    await self.outbox.keep_up()
        await acknowledged(self.outbox.in_flight())
