"""One self-contained page of scores, plots and common errors."""

import base64
import io
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from stream_tagger_training.evaluation import Evaluation, text_report
from stream_tagger_training.evaluation.conditions import Outcome

_COMMONEST_ERRORS = 15
_EXAMPLES = 3


class _Error(NamedTuple):
    reference: str
    predicted: str
    times: int
    examples: list[str]


def render(result: Evaluation) -> str:
    """The confusion matrix and the errors are those of the first condition."""
    condition, outcomes = next(iter(result.outcomes.items()))
    pairs = Counter((outcome.reference, outcome.segment.act) for outcome in outcomes)
    supports = {act: scores.support for act, scores in result.scores[condition].acts.items()}
    template = (Path(__file__).parent / "report.html").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(template)
    return page.render(
        result=result,
        tables=text_report.tables(result),
        condition=condition,
        pairs=pairs,
        supports=supports,
        predicted=list(dict.fromkeys([*supports, *(act for _, act in pairs)])),
        errors=_commonest_errors(outcomes),
        calibration=_calibration_plot(result),
    )


def _commonest_errors(outcomes: list[Outcome]) -> list[_Error]:
    texts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        if outcome.reference != outcome.segment.act:
            texts[outcome.reference, outcome.segment.act][outcome.text] += 1
    errors = [
        _Error(*pair, counts.total(), [text for text, _ in counts.most_common(_EXAMPLES)])
        for pair, counts in texts.items()
    ]
    return sorted(errors, key=lambda error: -error.times)[:_COMMONEST_ERRORS]


def _calibration_plot(result: Evaluation) -> str:
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1, label="perfect")
    for condition, scores in result.scores.items():
        bins = [b for b in scores.calibration if b.size >= 5]
        axes.plot(
            [b.confidence for b in bins], [b.accuracy for b in bins], marker="o", label=condition
        )
    axes.set(xlabel="confidence", ylabel="share that is right", xlim=(0, 1), ylim=(0, 1))
    axes.legend()
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return base64.b64encode(image.getvalue()).decode()
