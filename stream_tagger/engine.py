"""Events and states in, labels out. It does no I/O, and every interface calls it."""

from collections import Counter
from pathlib import Path

from stream_tagger import turns
from stream_tagger.bundle import read_bundle
from stream_tagger.labeller import Admitted, Entry, Labeller
from stream_tagger.labels import Label
from stream_tagger.model import Model, Outputs, Reading, Run
from stream_tagger.state import final_digest, with_final

__all__ = ["Engine", "Entry"]

_CHARACTERS_AT_ONCE = 150_000
"""Bounds the memory that a batch of very long texts takes."""


class Engine:
    """Runs one model. With `split=False` each event is one act.

    Raises `BundleError` if `model` is neither a bundled model's name nor a sound bundle folder.
    """

    def __init__(self, model: str | Path, split: bool = True) -> None:
        bundle = read_bundle(model)
        self.model_id = bundle.id
        self.metadata = bundle.metadata
        self.counts: Counter[str] = Counter()
        """Events that were `empty` or a `repeat`, and states met from `another_model`."""
        self.model = Model(bundle, split)
        self._labeller = Labeller(bundle.metadata.tags, bundle.id)
        self.groups = self._labeller.groups

    def label(self, entries: list[Entry]) -> list[Label]:
        """Label the events in order, and move their states on in place."""
        steps, texts = [], []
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
            steps.append(Admitted(turn, entry=entry, seq=state.seq))
            texts.append(text)
            if event.final:
                state.hidden = state.hidden or self.model.fresh_state
                state.speaker = speaker
                state.seq += not event.context_only
        return self._label(steps, texts) if steps else []

    def _label(self, steps: list[Admitted], texts: list[str]) -> list[Label]:
        if (half := len(texts) // 2) and sum(map(len, texts)) > _CHARACTERS_AT_ONCE:
            return self._label(steps[:half], texts[:half]) + self._label(steps[half:], texts[half:])
        outputs = Outputs()
        for runs in _rounds(steps, self.model.read(texts)):
            self.model.follow(runs, outputs)
        return self._labeller.labels(steps, outputs)


def _rounds(steps: list[Admitted], readings: list[Reading]) -> list[list[Run]]:
    """Arrange the conversation level's work in as few rounds as the interims allow.

    A conversation's consecutive finals are one run. An interim is a run of its own, whose state is
    thrown away, and it has to wait a round for the finals before it.
    """
    rounds: list[list[Run]] = [[]]
    finals: dict[int, Run] = {}
    depths: dict[int, int] = {}
    for step, reading in zip(steps, readings, strict=True):
        step.reading = reading
        state, final = step.entry.state, step.entry.event.final
        conversation = id(state)
        if conversation in finals:
            if final:
                run = finals[conversation]
                run.steps.append(step)
                run.acts += len(reading.spans)
                continue
            del finals[conversation]
            depths[conversation] = depths.get(conversation, 0) + 1
            if depths[conversation] == len(rounds):
                rounds.append([])
        run = Run([step], len(reading.spans), state, final)
        rounds[depths.get(conversation, 0)].append(run)
        if final:
            finals[conversation] = run
    return rounds
