"""Scoring a bundle through the engine that serves it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stream_tagger.engine import Engine
from stream_tagger_training.corpora.corpus import Corpus, CorpusError
from stream_tagger_training.evaluation import asr, conditions
from stream_tagger_training.evaluation.conditions import Outcome
from stream_tagger_training.evaluation.scores import Scores, score


@dataclass
class Evaluation:
    model: str
    corpus: str
    split: str
    same_tags: bool
    """False for a model scored on another tag set, where only the groups can be compared."""
    scores: dict[str, Scores] = field(default_factory=dict)
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)

    def split_of(self, condition: str) -> str:
        return "dev" if condition == "asr" else self.split

    def summary(self) -> dict[str, object]:
        return {
            "model": self.model,
            "corpus": self.corpus,
            "split": self.split,
            "conditions": self.scores,
        }


def evaluate(
    model: str | Path,
    corpus: Corpus,
    split: str,
    chosen: Sequence[str] = (),
    asr_archive: Path | None = None,
    reset_state: bool = False,
) -> Evaluation:
    """With no conditions chosen, score all that the data allows."""
    has_asr = asr_archive is not None and asr_archive.is_file()
    chosen = chosen or ["transcript", "bare", *["asr"] * has_asr, "turns", "bare-turns"]
    calls = [
        call for name, calls in corpus.splits.items() if split in (name, "all") for call in calls
    ]
    if not calls:
        raise CorpusError("there is nothing to score")
    engines = {
        splits: Engine(model, splits)
        for splits in {c not in ("transcript", "bare") for c in chosen}
    }
    engine = next(iter(engines.values()))
    same_tags = {tag.act for tag in corpus.tags} <= {tag.act for tag in engine.metadata.tags}
    result = Evaluation(engine.model_id, corpus.credit, split, same_tags)
    for condition in chosen:
        segmentation = None
        if condition in ("transcript", "bare"):
            outcomes = conditions.whole_acts(
                engines[False], calls, condition == "bare", reset_state
            )
        elif condition != "asr":
            outcomes, segmentation = conditions.turns(
                engines[True], calls, condition == "bare-turns", reset_state
            )
        elif asr_archive and has_asr:
            outcomes = asr.recognised(engines[True], asr_archive, reset_state)
        else:
            raise CorpusError(
                "the asr condition needs --corpus swda, and swda-asr.zip in --corpora"
            )
        result.outcomes[condition] = outcomes
        result.scores[condition] = scores = score(outcomes, corpus)
        if segmentation:
            scores.boundary_f1, scores.joint_error = segmentation
    return result
