"""Taking the times off lines that each hold a turn."""

import re
from collections import Counter
from collections.abc import Sequence

import msgspec

from stream_tagger.files.clocks import CLOCK, clock_seconds
from stream_tagger.files.speakers import is_written_like_a_name
from stream_tagger.files.text_lines import TextLine

_MOMENT = rf"{CLOCK}|\d{{1,6}}(?:\.\d{{1,9}})?"
_RANGE = re.compile(
    rf"[\[(]\s?({_MOMENT})s?\s?(?:--?>|[-–])\s?({_MOMENT})s?\s?[\])]:?\s*"
    rf"|({CLOCK})\s(?:--?>|[-–])\s({CLOCK}):?(?:\s+|$)"
    r"|(\d{1,6}\.\d{1,9})\t(\d{1,6}\.\d{1,9})\t"
)
_DAY = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[ T])?"
_OF_DAY = r"(?:\s?[AaPp][Mm]|Z|[+-]\d\d:\d\d)?"
_STAMP = re.compile(
    rf"(?:[\[(]{_DAY}\d[\d:.,]{{0,20}}{_OF_DAY}[\])]:?|{_DAY}\d{{1,3}}:\d\d:\d\d[\d.,]{{0,10}}{_OF_DAY}(?!\S))"
    r"\s*(?:[-–|]\s+)?"
)
_SHORT_STAMP = re.compile(rf"{_DAY}{CLOCK}{_OF_DAY}(?:\s+(?:[-–|]\s+)?|$)")
_STAMP_AFTER_NAME = re.compile(
    rf"([^:：]{{1,80}}?)\s?[\[(](?:{CLOCK}{_OF_DAY}|(?:{_MOMENT})s?\s?(?:--?>|[-–])\s?(?:{_MOMENT})s?(?=.:))"
    r"[\])](?::|(?=\s))"
)
_INLINE_STAMP = re.compile(rf"([^:：?!|\t]{{1,80}}?)\s{{1,4}}{CLOCK}:?\s(?=\s*+[^\s|–-])")
_MARKER = re.compile(r"[\W_]*+(?:\d{1,3}:\d\d:\d\d[\W\d_]*+|0\d?:\d\d[\W_]*+)")


class Line(msgspec.Struct, gc=False):
    number: int
    text: str
    """Without its time."""
    after_blank: bool
    stamped: bool = False
    start: float | None = None
    end: float | None = None


class Stamps:
    """A time that could be speech, as in "10:30 suits me", counts only if most lines have one."""

    def __init__(self) -> None:
        self._short_at_start = self._bare_after_name = self._alone = False

    def take_off(self, passage: Sequence[TextLine]) -> list[Line]:
        timed = [line.text for line in passage if line.has_time]
        at_start = [found for text in timed if (found := _SHORT_STAMP.match(text))]
        alone = sum(found.end() == len(found.string) for found in at_start)
        self._alone |= alone > 1
        self._short_at_start |= len(at_start) > 1 and 2 * len(at_start) > len(passage) - alone
        before = Counter(found[1] for text in timed if (found := _INLINE_STAMP.match(text)))
        named = sum(count for name, count in before.items() if is_written_like_a_name(name))
        self._bare_after_name |= named > 1 and 2 * named > len(passage)
        return [self._unstamped(line) for line in passage]

    def _unstamped(self, line: TextLine) -> Line:
        number, text, after_blank = line.number, line.text, line.after_blank
        if text[0] in "[(0123456789":
            if found := _RANGE.match(text):
                start, end = (clock_seconds(time) for time in found.groups() if time)
                rest = text[found.end() :].removesuffix("[SPEAKER_TURN]").strip()
                return Line(number, rest, after_blank, stamped=True, start=start, end=end)
            found = _STAMP.match(text)
            if not found and (short := _SHORT_STAMP.match(text)):
                is_stamp = self._short_at_start or (self._alone and short.end() == len(text))
                found = short if is_stamp else None
            if found:
                return Line(number, text[found.end() :], after_blank, stamped=True)
        if line.has_time or "):" in text or "]:" in text:
            if _MARKER.fullmatch(text):
                return Line(number, "", after_blank, stamped=True)
            found = _STAMP_AFTER_NAME.match(text)
            if found := found or (_INLINE_STAMP.match(text) if self._bare_after_name else None):
                return Line(number, f"{found[1]}: {text[found.end() :]}", after_blank, stamped=True)
        return Line(number, text, after_blank)
