"""CSV and TSV, as spreadsheets and Whisper save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from stream_tagger.errors import BadInputError, StreamTaggerError
from stream_tagger.events import MAX_MESSAGE_BYTES, Utterance
from stream_tagger.files.clocks import clock_seconds
from stream_tagger.files.columns import KNOWN, column_names, plain_name
from stream_tagger.files.source import Found, numbered_lines

TITLE_LINES = 30
_DELIMITERS = ",;\t|"
_LONGEST_HEADER_CHARACTERS = 100_000
_MOST_LINES_IN_A_ROW = 200
_WHISPER_HEADER = "start\tend\ttext"
_SLOWEST_SECONDS_A_WORD = 30
_THOUSANDS = re.compile(r"\d{1,3}[.,]\d{3}")
_FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


class Header(NamedTuple):
    line: str
    delimiter: str
    cells: list[str]
    columns: list[str]

    @property
    def is_certain(self) -> bool:
        """A title such as "Transcript, 4 May" also has a name for text, but no second name."""
        named_text = plain_name(self.cells[self.columns.index("text")]) == "text"
        return named_text or len(KNOWN.intersection(self.columns)) > 1


def as_header(line: str) -> Header | None:
    """Read a line as a header row, if it names a column of text."""
    if len(line) > _LONGEST_HEADER_CHARACTERS:
        return None
    headers = []
    for delimiter in _DELIMITERS:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        if "text" in (columns := column_names(cells)):
            headers.append(Header(line.strip(), delimiter, [c.strip() for c in cells], columns))
    return max(headers, key=lambda header: len(header.cells), default=None)


def is_plainly_a_header(line: str) -> bool:
    """Whether a line of a text file makes it a table. "Name, message and number?" is speech."""
    header = as_header(line)
    if header is None or len(header.columns) < 2 or line.rstrip().endswith((".", "?", "!")):
        return False
    short = all(len(cell.split()) <= 3 for cell in header.cells)
    return short and (len(KNOWN.intersection(header.columns)) > 1 or header.delimiter == "\t")


class _Lines:
    """Numbered lines that can be put back."""

    def __init__(self, text: TextIO) -> None:
        self._fresh = numbered_lines(text)
        self._again: deque[Found[str]] = deque()

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> Found[str]:
        return self._again.popleft() if self._again else next(self._fresh)

    def put_back(self, lines: list[Found[str]]) -> None:
        self._again.extendleft(reversed(lines))


def rows(text: TextIO) -> Iterator[Found[dict[str, str]]]:
    """Give each row under the table's header, keyed by the columns' standard names.

    Other columns are keyed by their own names, in lower case and without punctuation or spaces.

    Raises:
        StreamTaggerError: The table has no header with a column of text, or an ambiguous one.
    """
    csv.field_size_limit(MAX_MESSAGE_BYTES)
    lines = _Lines(text)
    header = _find_header(lines)
    columns, blank = header.columns, dict.fromkeys(header.columns, "")
    text_place = columns.index("text")
    for number, line in lines:
        if not isinstance(line, str):
            yield number, line
            continue
        cells = _cells(line, lines, header)
        if cells is None:
            yield number, BadInputError("a quotation mark is unmatched")
        elif not any(cells) or cells == header.cells:
            continue
        elif any(cells[len(columns) :]) or len(cells) <= text_place:
            reason = f"the row has {len(cells)} cells and the header {len(columns)}"
            if len(cells) > len(columns):
                reason += f"; put quotes round text that holds {header.delimiter!r}"
            yield number, BadInputError(reason)
        else:
            yield number, blank | dict(zip(columns, cells, strict=False))


def _cells(line: str, lines: _Lines, header: Header) -> list[str] | None:
    """Read a row, and any further lines of its quoted cells. None means an unmatched quote."""
    delimiter = header.delimiter
    # Whisper does not quote, so its quotation marks are speech.
    unquoted = header.line == _WHISPER_HEADER and line.count("\t") == 2 and '""' not in line
    if '"' not in line or (unquoted and line.count('"') % 2 == 0):
        return [cell.strip() for cell in line.split(delimiter)]
    taken: list[Found[str]] = []

    def row_lines() -> Iterator[str]:
        yield line
        for found in islice(lines, _MOST_LINES_IN_A_ROW):
            taken.append(found)
            if not isinstance(found[1], str) or _swallows_rows(taken[-3:], header, at_least=3):
                return
            yield found[1]

    try:
        cells = next(
            csv.reader(row_lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
        )
        if not any(_holds_rows(cell, header) for cell in cells if taken):
            return [cell.strip() for cell in cells]
    except csv.Error:
        pass
    lines.put_back(taken)
    # Tab-separated files are often written with no quoting at all.
    return [cell.strip() for cell in line.split(delimiter)] if delimiter == "\t" else None


def _is_like_a_row(line: str, header: Header) -> bool:
    """Speech has a space after its commas. A table has none, unless its header does."""
    spaced = f"{header.delimiter} "
    count = line.count(header.delimiter) - (0 if spaced in header.line else line.count(spaced))
    return count >= len(header.cells) - 1 > 0


def _swallows_rows(taken: list[Found[str]], header: Header, at_least: int) -> bool:
    return len(taken) >= at_least and all(
        isinstance(line, str) and _is_like_a_row(line, header) for _, line in taken
    )


def _holds_rows(cell: str, header: Header) -> bool:
    """Whether two stray quotation marks have made one cell of the rows between them."""
    first, *others = cell.split("\n")
    if not others:
        return False
    whole_rows = [first + others[-1], *filter(None, others[:-1])]
    return all(_is_like_a_row(line, header) for line in whole_rows)


def _find_header(lines: _Lines) -> Header:
    seen: list[Found[str]] = []
    best: tuple[int, Header] | None = None
    for found in islice(lines, TITLE_LINES):
        seen.append(found)
        header = as_header(found[1]) if isinstance(found[1], str) else None
        if header and (header.is_certain or not best or len(header.columns) > len(best[1].columns)):
            best = len(seen), header
            if header.is_certain:
                break
    if best is None or (len(best[1].columns) == 1 and best[1].line.lower() == "transcript"):
        raise StreamTaggerError("the table has no header row with a `text` column")
    number, header = best
    lines.put_back(seen[number:])
    if twice := next((name for name in sorted(KNOWN) if header.columns.count(name) > 1), None):
        raise StreamTaggerError(f"line {number}: the header has two `{twice}` columns")
    return header


def utterances(table: Iterable[Found[dict[str, str]]]) -> Iterator[Found[Utterance]]:
    """Read the rows of a table as events."""
    units_a_second = None
    for number, row in table:
        try:
            if isinstance(row, BadInputError):
                raise row
            units_a_second = units_a_second or _units_a_second(row)
            event = _utterance(row, units_a_second or 1)
        except BadInputError as error:
            yield number, error
        else:
            yield number, event


def _units_a_second(row: dict[str, str]) -> int | None:
    """Whisper and whisper.cpp write milliseconds under the same header that others use for seconds.

    The first row with a length settles it: in seconds, those words would be impossibly slow.
    """
    start, end, words = _time(row, "start", 1), _time(row, "end", 1), len(row["text"].split())
    if start is None or end is None:
        return None
    if end < start and _THOUSANDS.fullmatch(row["end"]):
        raise BadInputError("`end` is before `start`: write times with no thousands separator")
    if end <= start:
        return None
    whole = start.is_integer() and end.is_integer() and ":" not in row["end"]
    return 1000 if whole and end - start > _SLOWEST_SECONDS_A_WORD * max(words, 1) else 1


def _utterance(row: dict[str, str], units_a_second: int) -> Utterance:
    # A blank may stand for the id above it, as merged cells are saved, or for none.
    if row.get("conversation_id") == "":
        raise BadInputError("the `conversation_id` cell is empty")
    start, end = _time(row, "start", units_a_second), _time(row, "end", units_a_second)
    return Utterance(
        text=row["text"],
        conversation_id=row.get("conversation_id"),
        speaker=row.get("speaker") or None,
        final=_flag(row, "final", default=True),
        utterance_id=row.get("utterance_id") or None,
        start=_time(row, "start_ms", 1000) if start is None else start,
        end=_time(row, "end_ms", 1000) if end is None else end,
        context_only=_flag(row, "context_only", default=False),
        end_of_conversation=_flag(row, "end_of_conversation", default=False),
        meta=row.get("meta") or None,
    )


def _flag(row: dict[str, str], column: str, default: bool) -> bool:
    if not (cell := row.get(column)):
        return default
    if (flag := _FLAGS.get(cell.lower())) is None:
        raise BadInputError(f"`{column}` must be true or false")
    return flag


def _time(row: dict[str, str], column: str, units_a_second: int) -> float | None:
    if not (cell := row.get(column)):
        return None
    if (time := clock_seconds(cell)) is None:
        raise BadInputError(f"`{column}` must be a number or a time, as 62.5 or 0:01:02.5")
    return time / units_a_second
