"""Scoring a bundle through the engine that serves it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stream_tagger.engine import Engine
from stream_tagger_training import service_calls
from stream_tagger_training.corpora.corpus import Conversation, Corpus, CorpusError, bare
from stream_tagger_training.evaluation import asr, conditions
from stream_tagger_training.evaluation.conditions import Outcome
from stream_tagger_training.evaluation.decisions import Figures, score_decisions
from stream_tagger_training.evaluation.scores import Scores, score

_SAMPLE_OF_SERVICE_CALLS = 3000


@dataclass
class Evaluation:
    model: str
    corpus: str
    split: str
    same_tags: bool
    """False for a model scored on another tag set, where only the groups can be compared."""
    groups: dict[str, str]
    """The group of each of the corpus's acts."""
    notes: list[str]
    """Why the scores may flatter the model."""
    decisions: Figures = field(default_factory=dict)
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
            "decisions": self.decisions,
            "notes": self.notes,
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
    if not any(row.act for call in calls for row in call.rows):
        raise CorpusError("there is nothing to score")
    engines = {
        splits: Engine(model, splits)
        for splits in {c not in ("transcript", "bare") for c in chosen}
    }
    engine = next(iter(engines.values()))
    same_tags = {tag.act for tag in corpus.tags} <= {tag.act for tag in engine.metadata.tags}
    groups = {tag.act: tag.group for tag in corpus.tags}
    notes = _notes(engine, corpus, calls)
    result = Evaluation(engine.model_id, corpus.credit, split, same_tags, groups, notes)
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
        if condition == "bare-turns" and not reset_state:
            result.decisions = score_decisions(engines[True], corpus, calls)
        outcomes = [outcome for outcome in outcomes if outcome.reference]
        result.outcomes[condition] = outcomes
        result.scores[condition] = scores = score(outcomes, corpus)
        if segmentation:
            scores.boundary_f1, scores.joint_error = segmentation
    return result


def _notes(engine: Engine, corpus: Corpus, calls: list[Conversation]) -> list[str]:
    """Say how much of what is scored the model may have met in training."""

    def phrases(calls: list[Conversation]) -> list[str]:
        return [bare(row.text) for call in calls for row in call.utterances() if row.act]

    metadata = engine.metadata
    if corpus.credit not in metadata.corpus:
        return []
    if metadata.recipe["model"].get("rehearsed_calls") and not corpus.splits["train"]:
        return ["the model was corrected on a table of this name, so its rows are no test of it"]
    trained, scored = set(phrases(corpus.splits["train"])), phrases(calls)
    if corpus.credit == service_calls.CREDIT:
        trained |= set(phrases(service_calls.service_calls(_SAMPLE_OF_SERVICE_CALLS, 0)))
    share = sum(phrase in trained for phrase in scored) / len(scored)
    return [f"{share:.0%} of these acts have the same words as one in training"] if share else []
