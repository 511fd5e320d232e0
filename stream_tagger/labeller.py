"""From the model's probabilities to labels."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from stream_tagger.bundle import Tag
from stream_tagger.decisions import ANSWERS, COLUMNS, LEAST_CONFIDENCE, answer_from_acts
from stream_tagger.events import Utterance
from stream_tagger.groups import GROUPS, NONCOMMITTAL_GROUPS, PASSIVE_GROUPS, urgency
from stream_tagger.labels import Answer, Label, Next, Segment
from stream_tagger.model import Floats, Outputs, Step
from stream_tagger.state import State

_PRECISION = 10_000.0
_FLAG_COLUMNS = range(len(ANSWERS), len(COLUMNS))


class Entry(msgspec.Struct, gc=False):
    """An event to label, with the state of its conversation."""

    event: Utterance
    state: State
    conversation_id: str
    label_id: str


class Admitted(Step, gc=False, kw_only=True):
    """An entry that the model is to read."""

    entry: Entry
    seq: int


class _Acts(msgspec.Struct, gc=False):
    """Each list has an entry for each act, or is empty if the model cannot tell."""

    tags: list[int]
    next_groups: list[int]
    answers: list[int]
    confidence: list[float]
    group_confidence: list[float]
    next_confidence: list[float]
    interrupts: Sequence[float] = ()
    complete: Sequence[float] = ()
    waiting: Sequence[float] = ()
    answer_confidence: Sequence[float] = ()


class Labeller:
    def __init__(self, tags: list[Tag], model_id: str) -> None:
        self._tags = tags
        self._model_id = model_id
        self.groups = sorted({tag.group for tag in tags}, key=lambda g: (-urgency("", g, True), g))
        self._group_of = np.array([self.groups.index(tag.group) for tag in tags])
        self._in_group = np.eye(len(self.groups), dtype=np.float32)[self._group_of]
        self._urgency = {
            waiting: {tag.act: urgency(tag.act, tag.group, waiting) for tag in tags}
            for waiting in (False, True)
        }
        allowed = [tag.group in NONCOMMITTAL_GROUPS or tag.group not in GROUPS for tag in tags]
        self._needs_no_evidence = np.array(allowed, np.float32) if any(allowed) else np.float32(1)
        self._active = [n for n, group in enumerate(self.groups) if group not in PASSIVE_GROUPS]

    def labels(self, steps: list[Admitted], outputs: Outputs) -> list[Label]:
        """Give a label for each step that is not context only."""
        acts = self._summarise(outputs, [s for s in steps if not s.reading.known_words])
        tags = map(self._tags.__getitem__, acts.tags)
        all_segments = [
            Segment(span, tag.act, tag.name, tag.group, confidence, of_group)
            for span, tag, confidence, of_group in zip(
                outputs.spans, tags, acts.confidence, acts.group_confidence, strict=True
            )
        ]
        labels = []
        for step in steps:
            entry, first = step.entry, step.row
            event, last = entry.event, first + len(step.reading.spans) - 1
            if event.context_only:
                continue
            segments = all_segments[first : last + 1]
            top = segments[0]
            if last > first:
                rank = self._urgency[bool(acts.waiting) and acts.waiting[last] > 0.5]
                highest = -math.inf
                for segment in segments:
                    if rank[segment.act] >= highest:
                        top, highest = segment, rank[segment.act]
            # Python passes more than fifteen keywords slowly, so the rest are set afterwards.
            label = Label(
                id=entry.label_id,
                conversation_id=entry.conversation_id,
                seq=step.seq,
                speaker=event.speaker,
                final=event.final,
                act=top.act,
                name=top.name,
                group=top.group,
                confidence=top.confidence,
                group_confidence=top.group_confidence,
                segments=segments,
                next=Next(self.groups[acts.next_groups[last]], acts.next_confidence[last]),
                model=self._model_id,
                answer=None,
                text=event.text if event.final else None,  # recognisers redact finals only
            )
            label.utterance_id, label.meta = event.utterance_id, event.meta
            label.start, label.end = event.start, event.end
            if acts.answers:
                value, sureness = ANSWERS[acts.answers[last]], acts.answer_confidence[last]
                if value and sureness >= LEAST_CONFIDENCE[value]:
                    label.answer = Answer(value, sureness)
                label.interrupts, label.complete = acts.interrupts[last], acts.complete[last]
            else:
                label.answer = answer_from_acts(segments)
                label.interrupts = max(acts.interrupts[first : last + 1], default=None)
            if not step.reading.known_words:  # such text is no evidence of an answer
                label.answer = None
            labels.append(label)
        return labels

    def _summarise(self, outputs: Outputs, unknown: list[Admitted]) -> _Acts:
        """`unknown` are the events with no known word, whose acts the model cannot judge."""
        probabilities = _joined(outputs.probabilities)
        # A small product for each act. One large one would wake BLAS threads, which then spin.
        groups = probabilities @ self._in_group
        rows = np.arange(len(probabilities))
        now, later = probabilities[:, 0], groups[:, 1]
        for step in unknown:
            now[step.row : step.row + len(step.reading.spans)] *= self._needs_no_evidence
        best, coming = now.argmax(1), later.argmax(1)
        chances = [now[rows, best], groups[:, 0][rows, self._group_of[best]], later[rows, coming]]
        answers = []
        if outputs.decisions:
            decisions = _joined(outputs.decisions)
            likeliest = decisions[:, : len(ANSWERS)].argmax(1)
            answers = likeliest.tolist()
            chances += *map(decisions.T.__getitem__, _FLAG_COLUMNS), decisions[rows, likeliest]
        elif "backchannel" in self.groups:
            chances.append(groups[:, 0, self._active].sum(1, dtype=np.float64))
        rounded = np.rint(np.array(chances, np.float64) * _PRECISION) / _PRECISION
        return _Acts(best.tolist(), coming.tolist(), answers, *rounded.tolist())


def _joined(arrays: list[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
