"""Models side by side: their figures, and the acts whose label changed."""

from collections import Counter
from typing import NamedTuple

from stream_tagger.cli.writers import printable
from stream_tagger_training.evaluation import Evaluation, text_report
from stream_tagger_training.evaluation.conditions import Outcome

_LISTED_CHANGES = 12
_LONGEST_TEXT = 60


class Change(NamedTuple):
    verdict: str
    """`mended`, `broken`, or `still wrong`."""
    text: str
    before: str
    after: str
    reference: str


def changes(before: Evaluation, after: Evaluation) -> Counter[Change]:
    """Count what changed in the first condition, and what stays wrong."""
    by_group = not (before.same_tags and after.same_tags)
    condition = next(iter(after.outcomes))

    def verdict(outcome: Outcome) -> tuple[str, bool]:
        segment = outcome.segment
        if by_group:
            return segment.group, segment.group == after.groups[outcome.reference]
        return f"{segment.act} ({segment.group})", segment.act == outcome.reference

    found: Counter[Change] = Counter()
    for old, new in zip(before.outcomes[condition], after.outcomes[condition], strict=True):
        (was, was_right), (now, is_right) = verdict(old), verdict(new)
        if not (was_right and is_right):
            kind = "mended" if is_right else "broken" if was_right else "still wrong"
            group = after.groups[new.reference]
            reference = group if by_group else f"{new.reference} ({group})"
            found[Change(kind, new.text, was, now, reference)] += 1
    return found


def show(results: list[Evaluation], listed: tuple[str, ...] = ("mended", "broken")) -> None:
    """Print the figures, then the commonest changes from the first model to the last."""
    console = text_report.console()
    console.print(f"on {results[0].corpus}", soft_wrap=True)
    text_report.show_notes(results[-1])
    text_report.show_table(_figures(results))
    found = changes(results[0], results[-1])
    for kind in listed:
        of_kind = Counter({change: n for change, n in found.items() if change.verdict == kind})
        rows = [
            [printable(c.text)[:_LONGEST_TEXT], c.before, c.after, c.reference, str(times)]
            for c, times in of_kind.most_common(_LISTED_CHANGES)
        ]
        header = [f"{kind}: {of_kind.total()}", "before", "after", "right", "times"]
        if rows:
            text_report.show_table([header, *rows])
        else:
            console.print(f" {header[0]}\n")


def _figures(results: list[Evaluation]) -> text_report.Rows:
    columns = []
    for result in results:
        (_, *conditions), _, _, *rows = text_report.overview(result)
        column = {
            f"{title}: {condition}": cell
            for title, *cells in rows
            for condition, cell in zip(conditions, cells, strict=True)
            if cell and title in ("accuracy", "group accuracy")
        }
        columns.append(column | dict(text_report.figures(result.decisions)))
    return text_report.side_by_side([result.model for result in results], columns)
