"""Scores as tables, for the terminal and for the HTML report."""

from collections.abc import Mapping, Sequence
from functools import cache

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


def figures(named: Mapping[str, float]) -> list[tuple[str, str]]:
    return [(name, _cell(name, value)) for name, value in named.items()]


def side_by_side(titles: Sequence[str], columns: Sequence[Mapping[str, str]]) -> Rows:
    names = dict.fromkeys(name for column in columns for name in column)
    return [["", *titles], *([n, *(column.get(n, "") for column in columns)] for n in names)]


def tables(result: Evaluation) -> list[Rows]:
    kinds = ("groups", "acts") if result.same_tags else ("groups",)
    decisions = side_by_side(["decisions"], [dict(figures(result.decisions))])
    return [
        overview(result),
        *[decisions] * bool(result.decisions),
        *(by_class(result, kind) for kind in kinds),
    ]


@cache
def console() -> Console:
    width = None if Console().is_terminal else 140
    return Console(markup=False, highlight=False, emoji=False, width=width)


def show_notes(result: Evaluation) -> None:
    for note in result.notes:
        console().print(f"note: {note}", soft_wrap=True)


def show_table(rows: Rows) -> None:
    """The first row is the header."""
    first, *others = rows[0]
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in others:
        table.add_column(title, justify="right")
    for row in rows[1:]:
        table.add_row(*row)
    console().print(table)


def show(result: Evaluation, details: bool) -> None:
    console().print(f"{result.model} on {result.corpus}", soft_wrap=True)
    show_notes(result)
    for rows in tables(result) if details else [overview(result)]:
        show_table(rows)
