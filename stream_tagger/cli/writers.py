"""Writing labels as they come: JSON Lines, CSV or a table."""

import csv
import io
import re
import sys
from collections.abc import Callable, Sequence

import click
import msgspec

from stream_tagger.labels import Label

Writer = Callable[[Sequence[Label]], None]

_CSV_COLUMNS = (
    *("conversation_id", "seq", "speaker", "final", "start", "end", "text"),
    *("act", "name", "group", "confidence", "group_confidence"),
)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_COLOURS = {
    "question": "cyan",
    "directive": "magenta",
    "affirm": "green",
    "deny": "red",
    "hold": "yellow",
}


def label_writer(output: str | None) -> Writer:
    output = output or ("table" if sys.stdout.isatty() else "jsonl")
    if output == "jsonl":
        return lambda labels: _emit(msgspec.json.Encoder().encode_lines(labels))
    if output == "csv":
        _emit(_csv([(*_CSV_COLUMNS, "segment_groups", "next_group")]))
        return lambda labels: _emit(_csv([_csv_row(label) for label in labels]))
    click.secho(
        _table_line("conversation", "speaker", f"{'group':12}", "act", "conf", "text"), bold=True
    )
    return _write_table


def _emit(content: bytes) -> None:
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _csv(rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _csv_row(label: Label) -> list[object]:
    cells = [getattr(label, column) for column in _CSV_COLUMNS]
    cells += [" ".join(segment.group for segment in label.segments), label.next.group]
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    return [
        f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells
    ]


def printable(text: object) -> str:
    """What people said must not steer the terminal."""
    return _CONTROLS.sub(" ", str(text))


def _table_line(
    conversation: str, speaker: str, group: str, act: str, confidence: str, text: str
) -> str:
    return (
        f"{conversation[-14:]:14}  {speaker[:10]:10}  {group} {act[:24]:24} {confidence:4}  {text}"
    )


def _write_table(labels: Sequence[Label]) -> None:
    """One line for each act."""
    lines = []
    for label in labels:
        conversation = printable(label.conversation_id)
        speaker = "" if label.speaker is None else printable(label.speaker)
        for segment in label.segments:
            text = (
                label.text[slice(*segment.span)]
                if label.text
                else ""
                if label.final
                else "(interim)"
            )
            group = click.style(
                f"{printable(segment.group):12}", _COLOURS.get(segment.group), dim=not label.final
            )
            name, confidence = printable(segment.name), f"{segment.confidence:.2f}"
            lines.append(
                _table_line(conversation, speaker, group, name, confidence, printable(text))
            )
            conversation = speaker = ""
    if lines:
        click.echo("\n".join(lines))
