"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from stream_tagger.errors import BadInputError, StreamTaggerError
from stream_tagger.events import MAX_MESSAGE_BYTES, Utterance
from stream_tagger.files.cues import clock_seconds
from stream_tagger.files.source import Found, numbered_lines

_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_OTHER_NAMES = {
    "text": ("utterance", "transcript"),
    "conversation_id": ("conversation", "callid", "dialogueid", "dialogid"),
    "speaker": ("speakerid", "speakername"),
    "start": ("starttime",),
    "end": ("endtime",),
    "act": ("dialogueact", "dialogact"),
}
_COLUMNS = {name.replace("_", ""): name for name in (*Utterance.__struct_fields__, "act")} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others
}
_FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


def rows(text: TextIO) -> Iterator[Found[dict[str, str]]]:
    """Give each row under the table's header, keyed by the columns' standard names."""
    csv.field_size_limit(MAX_MESSAGE_BYTES)
    lines = numbered_lines(text)
    header_line, delimiter, header = _find_header(lines)
    columns = _column_names(header)
    reader = csv.reader(
        (line for _, line in lines), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    while True:
        number = header_line + reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield number, BadInputError(f"a quotation mark is unmatched ({error})")
            continue
        if not any(cells) or cells == header:
            continue
        if any(cells[len(columns) :]) or len(cells) <= columns.index("text"):
            reason = f"the row has {len(cells)} cells and the header {len(columns)}"
            yield number, BadInputError(f"{reason}; put quotes round text that holds {delimiter!r}")
        else:
            yield number, dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))


def _column_names(header: list[str]) -> list[str]:
    """An exact name wins over another name for the same column."""
    plain = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    standard = [_COLUMNS.get(name, name) for name in plain]
    names = [
        name if full.replace("_", "") in plain and name != full.replace("_", "") else full
        for name, full in zip(plain, standard, strict=True)
    ]
    while names and not names[-1]:
        names.pop()
    return names


def _find_header(lines: Iterator[tuple[int, str]]) -> tuple[int, str, list[str]]:
    for number, line in islice(lines, _TITLE_LINES):
        for delimiter in _DELIMITERS:
            header = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
            names = _column_names(header)
            known = [name for name in names if name in _COLUMNS.values()]
            # A lone "Transcript" is a title.
            if "text" in known and (
                sum(map(bool, names)) > 1 or header[names.index("text")].lower() == "text"
            ):
                if twice := next((name for name in known if known.count(name) > 1), None):
                    raise StreamTaggerError(f"line {number}: the header has two `{twice}` columns")
                return number, delimiter, header
    raise StreamTaggerError("the table has no header row with a `text` column")


def utterances(text: TextIO) -> Iterator[Found[Utterance]]:
    for number, row in rows(text):
        try:
            yield number, row if isinstance(row, BadInputError) else _utterance(row)
        except BadInputError as error:
            yield number, error


def _utterance(row: dict[str, str]) -> Utterance:
    if row.get("conversation_id") == "":
        raise BadInputError("the `conversation_id` cell is empty")
    return Utterance(
        text=row["text"],
        conversation_id=row.get("conversation_id"),
        speaker=row.get("speaker") or None,
        final=_flag(row, "final", default=True),
        utterance_id=row.get("utterance_id") or None,
        start=_seconds(row, "start"),
        end=_seconds(row, "end"),
        context_only=_flag(row, "context_only", default=False),
        end_of_conversation=_flag(row, "end_of_conversation", default=False),
        meta=row.get("meta") or None,
    )


def _flag(row: dict[str, str], column: str, default: bool) -> bool:
    cell = row.get(column, "").lower()
    if cell and cell not in _FLAGS:
        raise BadInputError(f"`{column}` must be true or false")
    return _FLAGS.get(cell, default)


def _seconds(row: dict[str, str], column: str) -> float | None:
    if not (cell := row.get(column)):
        return None
    if (seconds := clock_seconds(cell)) is None:
        raise BadInputError(f"`{column}` must be seconds, as 62.5 or 0:01:02.5")
    return seconds
