"""Applying records to conversations: the label agent's work, with no I/O."""

import logging
from collections import Counter, defaultdict
from hashlib import blake2b
from typing import NamedTuple

from msgspec.structs import replace

from stream_tagger import intake
from stream_tagger.engine import Entry
from stream_tagger.errors import BadInputError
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
        entries: list[Entry] = []
        labels: list[Label] = []
        changed: defaultdict[Partition, dict[str, State]] = defaultdict(dict)
        with_headers, refused, reached, tally = {}, [], {}, Counter[str]()
        usual, idle_ms, take_in = self._runtime.format, self._idle_ms, intake.take_in
        for partition, source, position, records in batch:
            states, short_ids = changed[partition], partition.progress.short_ids_before
            reached[partition] = position
            for record in records:
                conversation, timestamp = record.conversation, record.timestamp
                try:
                    form = self._runtime.format_of(record.headers) if record.headers else usual
                    message = form.decode(record.value)
                except BadInputError as error:
                    refused.append((record, error))
                    continue
                record_id = f"{record.partition}-{record.offset}-{timestamp}-{source}"
                if short_ids and record.offset < short_ids.get(record.partition, 0):
                    record_id = record_id.rpartition("-")[0]
                if record.headers:
                    with_headers[record_id] = record
                speaker = getattr(message, "speaker", None)
                speaker = record.speaker if speaker is None else speaker

                if (state := states.get(conversation)) is None:
                    stored = partition.get(conversation)
                    state = replace(stored) if stored else State(last_seen=timestamp)
                elsewhere = state.source != record.partition and state.source is not None
                if state.ended:
                    if intake.repeats_the_end(message, state, record.speaker):
                        self._engine.counts["repeat"] += 1
                        continue
                    if elsewhere and timestamp <= state.last_seen:  # the end overtook it
                        labels += self._engine.label(entries)
                        entries, state = [], state.remnant()
                    else:
                        state = State(position=state.position, last_seen=state.last_seen)
                elif timestamp - state.last_seen > idle_ms and self._idled(
                    state, speaker, record, now
                ):
                    self._end_idle(entries, partition, conversation, state)
                    state = State(position=state.position)
                    tally["expired"] += 1
                if timestamp >= state.last_seen:
                    state.last_seen, state.source = timestamp, record.partition
                elif elsewhere:
                    tally["late"] += 1
                if speaker not in state.speakers:
                    state.speakers = (*state.speakers, speaker)[-_SPEAKERS_KEPT:]
                states[conversation] = state
                take_in(entries, message, form, state, conversation, record_id, record.speaker)
        labels += self._engine.label(entries)
        self._outputs.publish(labels, with_headers)

        for record, reason in refused:
            self._outputs.refuse(record, reason)
        for partition, states in changed.items():
            inbox, direct = position = reached[partition]
            for conversation, state in states.items():
                before = state.position
                is_past = before[0] <= inbox and before[1] <= direct
                state.position = (
                    position if is_past else (max(before[0], inbox), max(before[1], direct))
                )
                partition.put(conversation, state)
        self._metrics.expired += tally["expired"]
        self._metrics.late += tally["late"]
        self._metrics.observe_labels(labels)

    def _idled(self, state: State, speaker: object, record: Record, now: int) -> bool:
        """The records' own times decide this, so a replay expires just what the first run did.

        A gap before a new speaker, or one that ends in the future, may be a clock that is off.
        """
        is_known = speaker in state.speakers or speaker == state.speaker
        allowed = self._idle_ms + (0 if is_known else _LARGEST_SKEW_MS)
        return min(record.timestamp, now) - state.last_seen > allowed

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
        intake.end(entries, self._runtime.format, state, conversation, record_id)
