"""Applying records to conversations: the agent's work, with no I/O."""

from aiokafka import ConsumerRecord

from stream_tagger import intake
from stream_tagger.engine import Engine, Entry
from stream_tagger.errors import BadInputError
from stream_tagger.formats import Format
from stream_tagger.service.logs import report_fault
from stream_tagger.service.outputs import Origin, Outputs
from stream_tagger.service.partition import Partition
from stream_tagger.service.router import Arrival, Router
from stream_tagger.state import State

_EXPIRED_A_TURN = 2000


class Processor:
    def __init__(
        self, engine: Engine, form: Format, router: Router, outputs: Outputs, idle_ms: int
    ) -> None:
        self._engine = engine
        self._format = form
        self._router = router
        self._outputs = outputs
        self._idle_ms = idle_ms

    def apply(self, records: list[ConsumerRecord], now: int) -> None:
        """Move the tables on, and fill the outbox. `now` is in milliseconds."""
        entries: list[Entry] = []
        changed: dict[str, tuple[Partition, State]] = {}
        origins: dict[str, Origin] = {}
        for arrival in self._router.arrivals(records, now):
            home, position, origin, conversation, speaker, message = arrival
            known = changed.get(conversation)
            state = self._state_for(
                arrival, known[1] if known else home.table.get(conversation), entries
            )
            if state is None:
                continue
            state.position = position
            if origin.timestamp > state.last_seen:
                state.last_seen = origin.timestamp
            if origin.timestamp > home.clock:
                home.clock = min(origin.timestamp, now)
            changed[conversation] = home, state
            record_id = f"{origin.partition}-{origin.offset}-{origin.timestamp}"
            origins[record_id] = origin
            try:
                intake.take_in(
                    entries, message, self._format, state, conversation, record_id, speaker
                )
            except BadInputError as error:
                self._outputs.refuse(origin, error)
            except Exception as error:  # no record may stall its partition
                self._outputs.refuse(origin, report_fault(error))
        self._label(entries, origins)
        for conversation, (home, state) in changed.items():
            home.table.put(conversation, state, home.clock)
        self._outputs.metrics.observe_batch(len(records), [o.timestamp for o in origins.values()])

    def _state_for(
        self, arrival: Arrival, state: State | None, entries: list[Entry]
    ) -> State | None:
        """Give None for a record that the state already includes."""
        if state is None:
            return State()
        timestamp = arrival.origin.timestamp
        if arrival.position <= state.position and timestamp <= state.last_seen:
            return None
        # Only the records' own times decide this, so a replay expires just what the first run did.
        if not state.ended and timestamp - state.last_seen > self._idle_ms:
            self._end_idle(entries, arrival.home, arrival.conversation, state)
        return State(last_seen=state.last_seen) if state.ended else state

    def expire(self, home: Partition, before: int) -> bool:
        """Free some conversations that were last touched before then; False if there are none."""
        idle = {
            name: home.table.get(name) or State()
            for name in home.table.untouched_since(before, _EXPIRED_A_TURN)
        }
        entries: list[Entry] = []
        for conversation, state in idle.items():
            self._end_idle(entries, home, conversation, state)
        self._label(entries, {})
        for conversation, state in idle.items():
            home.table.put(conversation, state, home.clock)
        return bool(idle)

    def _end_idle(
        self, entries: list[Entry], home: Partition, conversation: str, state: State
    ) -> None:
        record_id = (
            f"{home.number}-{max(state.position)}-{state.last_seen}-idle{min(state.position)}"
        )
        intake.end(entries, self._format, state, conversation, record_id)
        self._outputs.metrics.expired += 1

    def _label(self, entries: list[Entry], origins: dict[str, Origin]) -> None:
        labels = self._engine.label(entries)
        for label in labels:
            try:
                self._outputs.publish(label)
            except BadInputError as error:
                unknown = Origin(0, -1, 0, label.conversation_id.encode(), None)
                self._outputs.refuse(origins.get(label.id.partition(".")[0], unknown), error)
        self._outputs.metrics.observe_labels(labels)
