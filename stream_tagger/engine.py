"""Events and states in, labels out. It does no I/O, and every interface calls it."""

from collections import Counter
from pathlib import Path

import msgspec
import numpy as np

from stream_tagger import turns
from stream_tagger.bundle import read_bundle
from stream_tagger.events import Utterance
from stream_tagger.groups import urgency
from stream_tagger.labels import Answer, Label, Next, Segment
from stream_tagger.model import Acts, Floats, Model
from stream_tagger.state import State, final_digest, with_final
from stream_tagger.text import spans


class Entry(msgspec.Struct, gc=False):
    """An event to label, with the state of its conversation."""

    event: Utterance
    state: State
    conversation_id: str
    label_id: str


_Admitted = tuple[Entry, str, int, int]
"""An entry with its text, its kind of turn and its `seq`."""
_DECIMALS = 4


class Engine:
    def __init__(self, model: str | Path, split: bool = True) -> None:
        bundle = read_bundle(model)
        self.model_id = bundle.id
        self.metadata = bundle.metadata
        self.counts: Counter[str] = Counter()
        """Events that were `empty` or a `repeat`, and states met from `another_model`."""
        self.model = Model(bundle, split)
        tags = bundle.metadata.tags
        self.groups = sorted({tag.group for tag in tags}, key=lambda g: (-urgency(g), g))
        self._tags = [(tag.act, tag.name, tag.group) for tag in tags]
        self._urgency = {group: urgency(group) for group in self.groups}
        self._group_of = np.array([self.groups.index(tag.group) for tag in tags])
        self._in_group = np.eye(len(self.groups))[self._group_of]

    def label(self, entries: list[Entry]) -> list[Label]:
        """Label the events in order, and move their states on in place."""
        admitted = self._admit(entries)
        if not admitted:
            return []
        acts = self.model.read([text for _, text, _, _ in admitted])
        return self._labels(admitted, acts, self._follow(admitted, acts))

    def _admit(self, entries: list[Entry]) -> list[_Admitted]:
        """Drop empty and repeated events, and move all of the state but the hidden part."""
        admitted = []
        for entry in entries:
            event, state = entry.event, entry.state
            text, speaker = event.text, event.speaker
            if not text or text.isspace():
                self.counts["empty"] += text is not None
                continue
            if (repeat_key := event.repeat_key()) is not None:
                digest = final_digest(speaker, repeat_key)
                if digest in state.finals:
                    self.counts["repeat"] += 1
                    continue
                if event.final:
                    state.finals = with_final(state.finals, digest)
            if state.model != self.model_id:
                self.counts["another_model"] += bool(state.hidden)
                state.model, state.hidden = self.model_id, b""

            if not state.hidden:
                turn = turns.OPENS
            elif speaker != state.speaker:
                turn = turns.CHANGED
            else:
                turn = turns.UNNAMED if speaker is None else turns.SAME
            admitted.append((entry, text, turn, state.seq))
            if event.final:
                state.hidden = state.hidden or self.model.fresh_state
                state.speaker = speaker
                state.seq += not event.context_only
        return admitted

    def _follow(self, admitted: list[_Admitted], acts: Acts) -> Floats:
        """Run the conversation level in as few rounds as the interims allow.

        A conversation's consecutive finals are one run. An interim is a run of its own, whose
        state is thrown away, and it has to wait a round for the finals before it.
        """
        rounds: list[list[tuple[list[int], State, bool]]] = [[]]
        progress: dict[int, tuple[int, list[int] | None]] = {}
        kinds = [turns.CONTINUES] * len(acts.first_tokens)
        for (entry, _, turn, _), rows in zip(admitted, acts.rows, strict=True):
            event, state = entry.event, entry.state
            kinds[rows[0]] = turn
            depth, finals = progress.get(id(state), (0, None))
            if finals and event.final:
                finals += rows
                continue
            depth += finals is not None
            if depth == len(rounds):
                rounds.append([])
            run = rows.copy()
            rounds[depth].append((run, state, event.final))
            progress[id(state)] = (depth, run if event.final else None)

        out = np.empty((len(kinds), 2, len(self._tags)), np.float32)
        turn_array = np.array(kinds)
        for runs in rounds:
            before = [state.hidden or self.model.fresh_state for _, state, _ in runs]
            after = self.model.follow(acts.vectors, turn_array, [r[0] for r in runs], before, out)
            for (_, state, final), hidden in zip(runs, after, strict=True):
                if final:
                    state.hidden = hidden
        return out

    def _labels(self, admitted: list[_Admitted], acts: Acts, probabilities: Floats) -> list[Label]:
        count = len(probabilities)
        exact = probabilities.astype(np.float64)
        groups = (exact.reshape(2 * count, -1) @ self._in_group).reshape(count, 2, -1)
        best = exact[:, 0].argmax(1)
        chances = (
            exact[:, 0].max(1),
            groups[np.arange(count), 0, self._group_of[best]],
            groups[:, 1].max(1),
        )
        confidence, group_confidence, next_confidence = np.array(chances).round(_DECIMALS).tolist()
        tags = [self._tags[tag] for tag in best.tolist()]
        next_groups = groups[:, 1].argmax(1).tolist()

        labels = []
        for (entry, text, _, seq), rows in zip(admitted, acts.rows, strict=True):
            event, conversation_id, label_id = entry.event, entry.conversation_id, entry.label_id
            if event.context_only:
                continue
            last = rows[-1]
            cuts = spans(text, acts.first_tokens[rows[0] : last + 1])
            segments = [
                Segment(span, act, name, group, confidence[row], group_confidence[row])
                for span, row in zip(cuts, rows, strict=True)
                for act, name, group in (tags[row],)
            ]
            top = segments[0] if len(rows) == 1 else max(reversed(segments), key=self._pressing)
            labels.append(
                Label(
                    label_id,
                    conversation_id,
                    seq,
                    event.speaker,
                    event.final,
                    top.act,
                    top.name,
                    top.group,
                    top.confidence,
                    top.group_confidence,
                    segments,
                    Next(self.groups[next_groups[last]], next_confidence[last]),
                    self.model_id,
                    Answer("yes" if top.group == "affirm" else "no", top.group_confidence)
                    if top.group in ("affirm", "deny")
                    else None,
                    1 - top.group_confidence
                    if top.group in ("backchannel", "other", "fragment")
                    else top.group_confidence,
                    None,
                    # Recognisers redact finals only.
                    text if event.final else None,
                    event.utterance_id,
                    event.start,
                    event.end,
                    event.meta,
                )
            )
        return labels

    def _pressing(self, segment: Segment) -> int:
        return self._urgency[segment.group]
