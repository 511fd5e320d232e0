"""Applying records to conversations: the label agent's work, with no I/O."""

import logging
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from stream_tagger.engine import Entry
from stream_tagger.errors import BadInputError
from stream_tagger.formats import Message
from stream_tagger.intake import end, repeats_the_end, take_in
from stream_tagger.labels import Label
from stream_tagger.service.outputs import Outputs, Record
from stream_tagger.service.partition import Partition
from stream_tagger.service.runtime import Runtime
from stream_tagger.state import Position, State

logger = logging.getLogger(__name__)

_EXPIRED_A_TURN = 2000
_SPEAKERS_KEPT = 8
_LARGEST_SKEW_MS = 3_600_000


class Work(NamedTuple):
    """Records of one partition, which reaches `position` with the last of them."""

    partition: Partition
    source: str
    position: Position
    records: list[Record]


class _Draft(Struct):
    """What a batch will change, if all of it succeeds."""

    entries: list[Entry] = []
    labels: list[Label] = []
    states: dict[Partition, dict[str, State]] = {}
    with_headers: dict[str, Record] = {}
    refused: list[tuple[Record, BadInputError]] = []
    expired: int = 0
    late: int = 0


class Processor:
    def __init__(self, runtime: Runtime, outputs: Outputs, source: str) -> None:
        self._runtime, self._engine, self._metrics = runtime, runtime.engine, runtime.metrics
        self._outputs, self._source = outputs, source
        self._idle_ms = runtime.settings.idle_ms
        self._replays_logged = self._engine.counts["replayed"]

    def apply(self, batch: list[Work], now: int) -> None:
        """Move the partitions on, and send the labels. `now` is in milliseconds."""
        unseen = [work._replace(records=self._unseen(work, now)) for work in batch]
        self._apply_or_refuse(unseen, now)
        timestamps = [record.timestamp for work in unseen for record in work.records]
        self._metrics.observe_batch(sum(len(work.records) for work in batch), timestamps)

    def _unseen(self, work: Work, now: int) -> list[Record]:
        """Drop records that were forwarded twice, and those that a recovered state includes."""
        partition, records = work.partition, []
        marks = partition.progress.marks.setdefault(work.source, {})
        for record in work.records:
            offset, timestamp = marks.get(record.partition, (-1, -1))
            # Where topics have no ids, only its time tells a record of a recreated one.
            if record.timestamp > timestamp:
                timestamp = record.timestamp
            elif record.offset <= offset:
                continue
            marks[record.partition] = record.offset, timestamp
            records.append(record)
        if records:
            partition.see(min(records[-1].timestamp, now))
        up_to = partition.recovered_up_to
        if work.position[0] <= up_to[0] or up_to[1] >= 0:
            records = [record for record in records if not self._is_in_state(work, record)]
        self._engine.counts["replayed"] += len(work.records) - len(records)
        return records

    def _is_in_state(self, work: Work, record: Record) -> bool:
        partition = work.partition
        state = partition.get(record.conversation)
        if state is None or record.timestamp > state.last_seen:
            return False
        if work.position[1] < 0 and work.position[0] <= state.position[0]:
            return True
        could_be_direct = work.source == self._source and record.partition == partition.number
        return could_be_direct and partition.progress.bases[1] + record.offset <= state.position[1]

    def log_replays(self) -> None:
        if count := self._engine.counts["replayed"] - self._replays_logged:
            self._replays_logged += count
            advice = "to label a topic again, use a new --consumer-group"
            logger.info("skipped %d records that were labelled before; %s", count, advice)

    def _apply_or_refuse(self, batch: list[Work], now: int) -> None:
        """A failure changes nothing, so halving the batch finds the record that caused it."""
        counts = dict(self._engine.counts)
        try:
            return self._apply_all(batch, now)
        except Exception as error:  # no record may stall its partition
            dict.update(self._engine.counts, dict.fromkeys(self._engine.counts, 0) | counts)
            singles = [work._replace(records=[r]) for work in batch for r in work.records]
            if len(singles) == 1:
                return self._outputs.refuse(singles[0].records[0], error)
            if not singles:
                raise
        self._apply_or_refuse(singles[: len(singles) // 2], now)
        return self._apply_or_refuse(singles[len(singles) // 2 :], now)

    def _apply_all(self, batch: list[Work], now: int) -> None:
        draft, usual = _Draft(), self._runtime.format
        for work in batch:
            partition, short_ids = work.partition, work.partition.progress.short_ids_before
            states = draft.states.setdefault(partition, {})
            for record in work.records:
                try:
                    form = self._runtime.format_of(record.headers) if record.headers else usual
                    message = form.decode(record.value)
                except BadInputError as error:
                    draft.refused.append((record, error))
                    continue
                record_id = f"{record.partition}-{record.offset}-{record.timestamp}-{work.source}"
                if short_ids and record.offset < short_ids.get(record.partition, 0):
                    record_id = record_id.rpartition("-")[0]
                if record.headers:
                    draft.with_headers[record_id] = record
                name = record.conversation
                if state := self._state_for(
                    record, message, states.get(name), partition, draft, now
                ):
                    states[name] = state
                    take_in(draft.entries, message, form, state, name, record_id, record.speaker)
        draft.labels += self._engine.label(draft.entries)
        self._outputs.publish(draft.labels, draft.with_headers)

        for record, reason in draft.refused:
            self._outputs.refuse(record, reason)
        for partition, position in {work.partition: work.position for work in batch}.items():
            for name, state in draft.states[partition].items():
                inbox, direct = state.position
                is_past = inbox <= position[0] and direct <= position[1]
                state.position = (
                    position if is_past else (max(inbox, position[0]), max(direct, position[1]))
                )
                partition.put(name, state)
        self._metrics.expired += draft.expired
        self._metrics.late += draft.late
        self._metrics.observe_labels(draft.labels)

    def _state_for(
        self,
        record: Record,
        message: Message,
        state: State | None,
        partition: Partition,
        draft: _Draft,
        now: int,
    ) -> State | None:
        """Give the state that the record is to move, or None if it repeats the call's end.

        The records' own times decide, so that a replay decides just as the first run did.
        """
        timestamp, speaker = record.timestamp, getattr(message, "speaker", None)
        speaker = record.speaker if speaker is None else speaker
        if state is None:
            stored = partition.get(record.conversation)
            state = replace(stored) if stored else State(last_seen=timestamp)
        from_elsewhere = state.source != record.partition and state.source is not None
        if state.ended:
            if repeats_the_end(message, state, record.speaker):
                self._engine.counts["repeat"] += 1
                return None
            if from_elsewhere and timestamp <= state.last_seen:
                # The end overtook it. Its label must not depend on whether they share a batch.
                draft.labels += self._engine.label(draft.entries)
                draft.entries, state = [], state.remnant()
            else:
                state = State(position=state.position, last_seen=state.last_seen)
        elif timestamp - state.last_seen > self._idle_ms:
            # A gap before a new speaker, or one that ends in the future, may be a wrong clock.
            is_known = speaker in state.speakers or speaker == state.speaker
            allowed = self._idle_ms + (0 if is_known else _LARGEST_SKEW_MS)
            if min(timestamp, now) - state.last_seen > allowed:
                self._end_idle(draft.entries, partition, record.conversation, state)
                state = State(position=state.position)
                draft.expired += 1
        if timestamp >= state.last_seen and not state.ended:
            state.last_seen, state.source = timestamp, record.partition
        else:
            draft.late += from_elsewhere
        if speaker not in state.speakers:
            state.speakers = (*state.speakers, speaker)[-_SPEAKERS_KEPT:]
        return state

    def expire(self, partition: Partition, before: int) -> bool:
        """Free some conversations that were last touched before then; False if there are none."""
        idle = partition.untouched_since(before, _EXPIRED_A_TURN)
        for conversation in idle:
            if state := partition.live.get(conversation):
                self._metrics.expired += 1
                if state.held:
                    self._label_held(partition, conversation, replace(state))
            partition.delete(conversation)
        return bool(idle)

    def _label_held(self, partition: Partition, conversation: str, state: State) -> None:
        entries: list[Entry] = []
        try:
            self._end_idle(entries, partition, conversation, state)
            labels = self._engine.label(entries)
            self._outputs.publish(labels, {})
            self._metrics.observe_labels(labels)
        except Exception as error:
            self._outputs.refuse(Record(0, -1, 0, conversation.encode(), None), error)

    def _end_idle(
        self, entries: list[Entry], partition: Partition, conversation: str, state: State
    ) -> None:
        name = blake2b(f"{self._source} {conversation}".encode(), digest_size=8).hexdigest()
        record_id = f"{partition.number}-idle-{state.last_seen}-{name}"
        end(entries, self._runtime.format, state, conversation, record_id)
