"""Writing labels as they come: JSON Lines, CSV or a table."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import click
import msgspec

from stream_tagger.errors import StreamTaggerError
from stream_tagger.labels import Label

Writer = Callable[[Sequence[Label]], None]
Cell = TypeVar("Cell")

_LABEL_COLUMNS = (
    *("conversation_id", "seq", "speaker", "final", "start", "end", "text"),
    *("act", "name", "group", "confidence", "group_confidence"),
)
_CSV_HEADER = (
    *_LABEL_COLUMNS,
    *("segment_groups", "next_group", "answer", "answer_confidence", "interrupts", "complete"),
)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CONTROLS_IN_A_CELL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_COLOURS = {
    "question": "cyan",
    "directive": "magenta",
    "affirm": "green",
    "deny": "red",
    "hold": "yellow",
}


class _TableLine(NamedTuple):
    conversation: str
    speaker: str
    group: str
    act: str
    confidence: str
    answer: str
    interrupts: str
    complete: str
    text: str

    def __str__(self) -> str:
        return (
            f"{self.conversation[-12:]:12} {self.speaker[:10]:10} {self.group:11} "
            f"{self.act[:24]:24} {self.confidence:4} {self.answer:6} {self.interrupts:4} "
            f"{self.complete:4}  {self.text}"
        )


_TABLE_HEADER = _TableLine(
    "conversation", "speaker", "group", "act", "conf", "answer", "intr", "cmpl", "text"
)


def label_writer(output: str | None) -> Writer:
    """Write any header now, and give a function that writes labels to standard output.

    Args:
        output: `jsonl`, `csv` or `table`. None chooses a table on a terminal, otherwise `jsonl`.

    Raises:
        StreamTaggerError: Standard output is closed.
    """
    if sys.stdout is None:
        raise StreamTaggerError("standard output is closed")
    output = output or ("table" if sys.stdout.isatty() else "jsonl")
    if output == "jsonl":
        encode = msgspec.json.Encoder().encode_lines
        if sys.stdout.isatty():
            return lambda labels: _emit(_escaped(encode(labels)))
        return lambda labels: _emit(encode(labels))
    if output == "csv":
        _emit(_csv([_CSV_HEADER]))
        return lambda labels: _emit(_csv([_csv_row(label) for label in labels]))
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may not have every letter
        sys.stdout.reconfigure(errors="replace")
    click.secho(str(_TABLE_HEADER), bold=True)
    return _write_table


def spreadsheet_safe(cell: Cell) -> Cell | str:
    """Keep a CSV cell from running as a formula in a spreadsheet, or steering a terminal.

    Text that starts like a formula gets an apostrophe, and control characters other than tabs and
    line feeds become spaces. A cell that is not text is given back as it is.
    """
    if not isinstance(cell, str):
        return cell
    text = cell if cell.isprintable() else _CONTROLS_IN_A_CELL.sub(" ", cell)
    return f"'{text}" if _FORMULA.match(text) else text


def printable(text: object) -> str:
    """Give `text` as one line that cannot steer a terminal."""
    return _CONTROLS.sub(" ", str(text))


def _emit(content: bytes) -> None:
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _escaped(json_lines: bytes) -> bytes:
    """JSON escapes only the ASCII controls, and a terminal obeys others too."""
    lines = json_lines.decode().split("\n")
    return "\n".join(
        _CONTROLS.sub(lambda c: f"\\u{ord(c[0]):04x}", line) for line in lines
    ).encode()


def _csv(rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _csv_row(label: Label) -> list[object]:
    answer = label.answer
    cells = (
        *(getattr(label, column) for column in _LABEL_COLUMNS),
        " ".join(segment.group for segment in label.segments),
        label.next.group,
        *((answer.value, answer.confidence) if answer else (None, None)),
        label.interrupts,
        label.complete,
    )
    return [spreadsheet_safe(cell) for cell in cells]


def _write_table(labels: Sequence[Label]) -> None:
    if lines := [str(line) for label in labels for line in _table_lines(label)]:
        click.echo("\n".join(lines))


def _table_lines(label: Label) -> Iterator[_TableLine]:
    """Give a line for each act. What belongs to the whole turn is on the first."""
    for number, segment in enumerate(label.segments):
        text = (
            label.text[slice(*segment.span)] if label.text else "" if label.final else "(interim)"
        )
        group, first = f"{printable(segment.group):11}", number == 0
        yield _TableLine(
            conversation=printable(label.conversation_id) if first else "",
            speaker=printable(label.speaker) if first and label.speaker is not None else "",
            group=click.style(group, _COLOURS.get(segment.group), dim=not label.final),
            act=printable(segment.name),
            confidence=_two_places(segment.confidence),
            answer=label.answer.value if first and label.answer else "",
            interrupts=_two_places(label.interrupts if first else None),
            complete=_two_places(label.complete if first else None),
            text=printable(text),
        )


def _two_places(probability: float | None) -> str:
    return "" if probability is None else f"{probability:.2f}"
