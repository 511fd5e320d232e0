"""Events and states in, labels out. It does no I/O, and every interface calls it."""

from collections import Counter
from pathlib import Path

from stream_tagger import turns
from stream_tagger.bundle import read_bundle
from stream_tagger.labeller import Entry, Labeller
from stream_tagger.labels import Label
from stream_tagger.model import Model, Outputs, Run, Step
from stream_tagger.state import State, final_digest, with_final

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
        admitted, texts, kinds, seqs = [], [], [], []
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
                kinds.append(turns.OPENS)
            elif speaker != state.speaker:
                kinds.append(turns.CHANGED)
            else:
                kinds.append(turns.UNNAMED if speaker is None else turns.SAME)
            admitted.append(entry)
            texts.append(text)
            seqs.append(state.seq)
            if event.final:
                state.hidden = state.hidden or self.model.fresh_state
                state.speaker = speaker
                state.seq += not event.context_only
        return self._label(admitted, texts, kinds, seqs) if admitted else []

    def _label(
        self, entries: list[Entry], texts: list[str], kinds: list[int], seqs: list[int]
    ) -> list[Label]:
        if (half := len(texts) // 2) and sum(map(len, texts)) > _CHARACTERS_AT_ONCE:
            return [
                label
                for part in (slice(half), slice(half, None))
                for label in self._label(entries[part], texts[part], kinds[part], seqs[part])
            ]
        steps = list(map(Step, self.model.read(texts), kinds))
        return self._labeller.labels(entries, steps, seqs, self._follow(entries, steps))

    def _follow(self, entries: list[Entry], steps: list[Step]) -> Outputs:
        """Run the conversation level in as few rounds as the interims allow.

        A conversation's consecutive finals are one run. An interim is a run of its own, whose
        state is thrown away, and it has to wait a round for the finals before it.
        """
        rounds: list[list[tuple[Run, State, bool]]] = [[]]
        progress: dict[int, tuple[int, Run | None]] = {}
        for entry, step in zip(entries, steps, strict=True):
            state, final = entry.state, entry.event.final
            depth, finals = progress.get(id(state), (0, None))
            if finals is not None:
                if final:
                    finals.steps.append(step)
                    continue
                depth += 1
                if depth == len(rounds):
                    rounds.append([])
            run = Run([step], b"")
            rounds[depth].append((run, state, final))
            progress[id(state)] = (depth, run if final else None)

        outputs = Outputs()
        for members in rounds:
            for run, state, _ in members:
                run.hidden = state.hidden or self.model.fresh_state
            self.model.follow([run for run, _, _ in members], outputs)
            for run, state, final in members:
                if final:
                    state.hidden = run.hidden
        return outputs
