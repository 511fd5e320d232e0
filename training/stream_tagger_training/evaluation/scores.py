"""From outcomes to figures."""

from collections import Counter

import msgspec
import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from stream_tagger_training.corpora.corpus import Corpus
from stream_tagger_training.evaluation.calibration_error import Bin, bins_of, calibration_error
from stream_tagger_training.evaluation.conditions import Outcome

QUESTIONS = {"qy", "qw", "qo", "qy^d", "qw^d", "qrr", "^g", "Q"}


class ClassScore(msgspec.Struct):
    precision: float
    recall: float
    f1: float
    support: int


class Scores(msgspec.Struct):
    count: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""
    majority_class: float
    macro_f1: float
    group_accuracy: float
    calibration_error: float
    group_calibration_error: float
    calibration: list[Bin]
    question_recall: float | None
    missed_refusals: float | None
    """The share of deny and hold acts that were taken for a backchannel."""
    next_accuracy: float | None
    next_bigram_accuracy: float | None
    acts: dict[str, ClassScore]
    groups: dict[str, ClassScore]
    boundary_f1: float | None = None
    joint_error: float | None = None


def score(outcomes: list[Outcome], corpus: Corpus) -> Scores:
    """Where the model has no majority for an act, both its tag and its group count as wrong."""
    group_of = {tag.act: tag.group for tag in corpus.tags}
    references = [outcome.reference for outcome in outcomes]
    reference_groups = [group_of.get(act, "other") for act in references]
    acts = [outcome.segment.act if outcome.majority else "" for outcome in outcomes]
    groups = [outcome.segment.group if outcome.majority else "" for outcome in outcomes]
    right, right_group = np.equal(acts, references), np.equal(groups, reference_groups)
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    per_act = _by_class(references, acts)
    bins = bins_of([outcome.segment.confidence for outcome in outcomes], right.tolist())
    group_bins = bins_of(
        [outcome.segment.group_confidence for outcome in outcomes], right_group.tolist()
    )
    followed = [(o, group_of[o.next_reference]) for o in outcomes if o.next_reference]
    usual_next = _usual_next_group(corpus, group_of) if followed else {}
    return Scores(
        count=len(outcomes),
        accuracy=float(right.mean()),
        interval=(float(interval.low), float(interval.high)),
        majority_class=Counter(references).most_common(1)[0][1] / len(references),
        macro_f1=float(np.mean([scores.f1 for scores in per_act.values()])),
        group_accuracy=float(right_group.mean()),
        calibration_error=calibration_error(bins),
        group_calibration_error=calibration_error(group_bins),
        calibration=bins,
        question_recall=_share(
            [a in QUESTIONS for a, r in zip(acts, references, strict=True) if r in QUESTIONS]
        ),
        missed_refusals=_share(
            [
                g == "backchannel"
                for g, r in zip(groups, reference_groups, strict=True)
                if r in ("deny", "hold")
            ]
        ),
        next_accuracy=_share([o.next_group == group for o, group in followed]),
        next_bigram_accuracy=_share(
            [usual_next.get(o.segment.act) == g for o, g in followed if usual_next]
        ),
        acts=per_act,
        groups=_by_class(reference_groups, groups),
    )


def _share(flags: list[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def _by_class(references: list[str], predictions: list[str]) -> dict[str, ClassScore]:
    classes = [name for name, _ in Counter(references).most_common()]
    columns = precision_recall_fscore_support(
        references, predictions, labels=classes, zero_division=0
    )
    return {
        name: ClassScore(*row)
        for name, *row in zip(classes, *(c.tolist() for c in columns), strict=True)
    }


def _usual_next_group(corpus: Corpus, group_of: dict[str, str]) -> dict[str, str]:
    """The act-bigram baseline: the group that most often follows each act in training."""
    pairs: Counter[tuple[str, str]] = Counter()
    for call in corpus.splits["train"]:
        acts = [row.act for row in call.rows if row.act and not row.continues]
        pairs.update(zip(acts, (group_of[act] for act in acts[1:]), strict=False))
    return dict(pair for pair, _ in reversed(pairs.most_common()))
