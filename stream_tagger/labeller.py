"""From the model's probabilities to labels."""

import msgspec
import numpy as np

from stream_tagger.bundle import Tag
from stream_tagger.decisions import ANSWERS, SURE_OF_YES, answer_from_acts
from stream_tagger.events import Utterance
from stream_tagger.groups import PASSIVE_GROUPS, urgency
from stream_tagger.labels import Answer, Label, Next, Segment
from stream_tagger.model import Floats, Outputs, Step
from stream_tagger.state import State

_PRECISION = 10_000.0


class Entry(msgspec.Struct, gc=False):
    """An event to label, with the state of its conversation."""

    event: Utterance
    state: State
    conversation_id: str
    label_id: str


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
        self._active = [n for n, group in enumerate(self.groups) if group not in PASSIVE_GROUPS]

    def labels(
        self, entries: list[Entry], steps: list[Step], seqs: list[int], outputs: Outputs
    ) -> list[Label]:
        """Give a label for each entry that is not context only; the three lists are parallel."""
        probabilities = _joined(outputs.probabilities)
        # A small product for each act. One large one would wake BLAS threads, which then spin.
        groups = probabilities @ self._in_group
        rows = np.arange(outputs.rows)
        best, coming = probabilities[:, 0].argmax(1), groups[:, 1].argmax(1)
        columns = [
            probabilities[rows, 0, best],
            groups[rows, 0, self._group_of[best]],
            groups[rows, 1, coming],
        ]
        if outputs.decisions:
            decisions = _joined(outputs.decisions)
            likeliest = decisions[:, : len(ANSWERS)].argmax(1)
            columns += decisions[rows, likeliest], *decisions.T[len(ANSWERS) :]
            answers = likeliest.tolist()
        else:
            columns.append(groups[:, 0, self._active].sum(1))
        rounded = (np.rint(np.array(columns, np.float64) * _PRECISION) / _PRECISION).tolist()
        confidence, group_confidence, next_confidence, *decided = rounded
        tags, next_groups = [self._tags[tag] for tag in best.tolist()], coming.tolist()

        labels = []
        for entry, step, seq in zip(entries, steps, seqs, strict=True):
            event = entry.event
            if event.context_only:
                continue
            segments, last = [], step.row - 1
            for span in step.reading.spans:
                last += 1
                tag = tags[last]
                segments.append(
                    Segment(
                        span, tag.act, tag.name, tag.group, confidence[last], group_confidence[last]
                    )
                )
            if outputs.decisions:
                value, sureness = ANSWERS[answers[last]], decided[0][last]
                is_answer = value and (value != "yes" or sureness >= SURE_OF_YES)
                answer = Answer(value, sureness) if value and is_answer else None
                interrupts, complete = decided[1][last], decided[2][last]
                waiting = decided[3][last] > 0.5
            else:
                answer, complete, waiting = answer_from_acts(segments), None, False
                knows_listening = "backchannel" in self.groups
                interrupts = max(decided[0][step.row : last + 1]) if knows_listening else None
            top = segments[0]
            if last > step.row:
                rank = self._urgency[waiting]
                for segment in segments:
                    if rank[segment.act] >= rank[top.act]:
                        top = segment
            labels.append(
                Label(
                    id=entry.label_id,
                    conversation_id=entry.conversation_id,
                    seq=seq,
                    speaker=event.speaker,
                    final=event.final,
                    act=top.act,
                    name=top.name,
                    group=top.group,
                    confidence=top.confidence,
                    group_confidence=top.group_confidence,
                    segments=segments,
                    next=Next(self.groups[next_groups[last]], next_confidence[last]),
                    model=self._model_id,
                    # Text with no known word is no evidence of an answer.
                    answer=answer if step.reading.known_words else None,
                    interrupts=interrupts,
                    complete=complete,
                    # Recognisers redact finals only.
                    text=event.text if event.final else None,
                    utterance_id=event.utterance_id,
                    start=event.start,
                    end=event.end,
                    meta=event.meta,
                )
            )
        return labels


def _joined(arrays: list[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
