"""Scores as tables, for the terminal and for the HTML report."""

from rich import box
from rich.console import Console
from rich.table import Table

from stream_tagger_training.evaluation import Evaluation

_FIGURES = {
    "accuracy": "accuracy",
    "interval": "95% interval",
    "majority_class": "majority class",
    "macro_f1": "macro-F1",
    "group_accuracy": "group accuracy",
    "question_recall": "question recall",
    "missed_refusals": "deny/hold as backchannel",
    "calibration_error": "calibration error",
    "group_calibration_error": "group calibration error",
    "next_accuracy": "next group",
    "next_bigram_accuracy": "next group by act bigrams",
    "boundary_f1": "boundary F1",
    "joint_error": "joint error",
}
_NEED_THE_SAME_TAGS = (
    "accuracy",
    "interval",
    "majority_class",
    "macro_f1",
    "calibration_error",
    "joint_error",
)

Rows = list[list[str]]


def overview(result: Evaluation) -> Rows:
    """The first row is the header."""
    rows = [["", *result.scores], ["split", *map(result.split_of, result.scores)]]
    rows.append(["acts", *(str(scores.count) for scores in result.scores.values())])
    for figure, title in _FIGURES.items():
        cells = [_cell(figure, getattr(scores, figure)) for scores in result.scores.values()]
        if any(cells) and (result.same_tags or figure not in _NEED_THE_SAME_TAGS):
            rows.append([title, *cells])
    return rows


def _cell(figure: str, value: float | tuple[float, float] | None) -> str:
    if isinstance(value, tuple):
        return "-".join(f"{100 * bound:.1f}" for bound in value)
    return (
        "" if value is None else f"{value:.3f}" if "calibration" in figure else f"{100 * value:.1f}"
    )


def by_class(result: Evaluation, kind: str) -> Rows:
    """Precision and recall for each of the `acts` or the `groups`, commonest first."""
    columns = [getattr(scores, kind) for scores in result.scores.values()]
    rows = [[f"{kind}: precision/recall", "count", *result.scores]]
    for name, first in columns[0].items():
        cells = (
            f"{100 * c[name].precision:.0f}/{100 * c[name].recall:.0f}" if name in c else ""
            for c in columns
        )
        rows.append([name, str(first.support), *cells])
    return rows


def tables(result: Evaluation) -> list[Rows]:
    kinds = ("groups", "acts") if result.same_tags else ("groups",)
    return [overview(result), *(by_class(result, kind) for kind in kinds)]


def show(result: Evaluation, details: bool) -> None:
    console = Console(markup=False, highlight=False, width=None if Console().is_terminal else 120)
    console.print(f"{result.model} on {result.corpus}", soft_wrap=True)
    for header, *rows in tables(result) if details else [overview(result)]:
        table = Table(header[0], box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for title in header[1:]:
            table.add_column(title, justify="right")
        for row in rows:
            table.add_row(*row)
        console.print(table)
