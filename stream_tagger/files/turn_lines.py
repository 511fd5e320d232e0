"""Text with one turn to a line: `Speaker: words`, with or without a time in front."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.files.clocks import CLOCK, clock_seconds
from stream_tagger.files.source import Found, Notice, ReadingStoppedError, left_out
from stream_tagger.files.speakers import (
    Speakers,
    ends_a_sentence,
    is_written_like_a_name,
    without_sounds,
)
from stream_tagger.files.text_lines import TextLine, is_product_note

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
_STAMP_AFTER_NAME = re.compile(rf"([^:：]{{1,80}}?)\s?[\[(]{CLOCK}{_OF_DAY}[\])](?::|(?=\s))")
_INLINE_STAMP = re.compile(rf"([^:：?!|\t]{{1,80}}?)\s{{1,4}}{CLOCK}:?\s(?=\s*+[^\s|–-])")
_ANY_TIME = re.compile(r"(?<![\d:])\d\d?:\d\d(?!\d)")
_SET_OUT_TIME = re.compile(
    r"^\W{0,3}\d\d?:\d\d\S*\s+[^\w\s]|[\[(<{|@=;\"]\s?\d\d?:\d\d"
    r"|\d:\d\d\s?[\])>}|;]|\d:\d\d:\d\d|\d:\d\d: "
)
"""A time that is written as no recogniser writes a spoken one."""
_DATE = re.compile(r"\b(?:19|20)\d\d\b|\d/\d\d?/\d|\d:\d\d")
_RULE = re.compile(r"[-=_*~#\s]+")
_LONGEST_HEADER_LINES = 40


class _Line(NamedTuple):
    number: int
    text: str
    """Without its time."""
    after_blank: bool
    stamped: bool = False
    start: float | None = None
    end: float | None = None


def _unstamped(line: TextLine, short_stamps: bool, inline_stamps: bool) -> _Line:
    number, text, after_blank = line
    if text[0] in "[(0123456789":
        if found := _RANGE.match(text):
            start, end = (clock_seconds(time) for time in found.groups() if time)
            rest = text[found.end() :].removesuffix("[SPEAKER_TURN]").strip()
            return _Line(number, rest, after_blank, stamped=True, start=start, end=end)
        if found := _STAMP.match(text) or (_SHORT_STAMP.match(text) if short_stamps else None):
            return _Line(number, text[found.end() :], after_blank, stamped=True)
    found = _STAMP_AFTER_NAME.match(text) if ")" in text or "]" in text else None
    if found := found or (_INLINE_STAMP.match(text) if inline_stamps else None):
        return _Line(number, f"{found[1]}: {text[found.end() :]}", after_blank, stamped=True)
    return _Line(number, text, after_blank)


class TurnLines:
    """Reads a file's passages. A line without a name goes on with the speaker before it."""

    def __init__(self) -> None:
        self._speakers = Speakers()
        self._speaker: str | None = None
        self._names: set[str] = set()
        self._inline_stamps = False
        self._awaits_words = self._begun = self._short_stamps = self._ranged = False

    def read(self, passage: Sequence[TextLine]) -> Iterator[Found[Utterance | Notice]]:
        # "10:30 suits me" is speech, unless many lines start so.
        short = sum(_SHORT_STAMP.match(line.text) is not None for line in passage)
        self._short_stamps |= (
            short > 1 and 2 * short >= len(passage) - 2 and short > len(passage) / 3
        )
        inline = Counter(
            found[1]
            for line in passage
            if _ANY_TIME.search(line.text) and (found := _INLINE_STAMP.match(line.text))
        )
        named = sum(count for name, count in inline.items() if is_written_like_a_name(name))
        self._inline_stamps |= named > 1 and 2 * named > len(passage)
        lines = [_unstamped(line, self._short_stamps, self._inline_stamps) for line in passage]
        self._speakers.study([line.text for line in lines if line.text])
        # Whisper and its ports print a run of timed lines, between the lines of their own log.
        timed = [n for n, line in enumerate(lines) if line.start is not None]
        if timed and timed[-1] - timed[0] < len(timed):
            self._ranged |= bool(self._speakers.split(lines[timed[0]].text).words)
        first = 0 if self._begun else self._header_length(lines)
        last = max(self._footer_start(lines), first)
        if not self._begun and (number := self._first_unknown_line(lines[first:last])):
            reason = "the times or columns are in no layout that is known; see docs/formats.md"
            yield number, ReadingStoppedError(reason)
            return
        self._begun = True
        if any(line.text for line in lines[:first]):
            yield left_out(lines[0].number, lines[first - 1].number, "a header")
        for line in lines[first:last]:
            yield from self._read_line(line)
        if last < len(lines):
            yield left_out(lines[last].number, lines[-1].number, "a footer")

    def _read_line(self, line: _Line) -> Iterator[Found[Utterance | Notice]]:
        if not line.text or _RULE.fullmatch(line.text):
            return
        if is_product_note(line.text):
            yield left_out(line.number, line.number, "a note from the program that saved it")
        elif line.text.startswith('{"'):
            yield line.number, BadInputError("the line is JSON, and not speech")
        else:
            # The line under a lone name is that speaker's, whatever colons it has.
            name, words = self._speakers.split(line.text)
            if self._awaits_words and words and name not in self._names:
                name, words = None, line.text
            if name:
                self._names.add(name)
            self._speaker = self._speaker if name is None else name or None
            self._awaits_words = not words
            if words:
                text = words if line.start is None else without_sounds(words)
                event = Utterance(text, speaker=self._speaker, start=line.start, end=line.end)
                yield line.number, event

    def _is_named(self, line: _Line) -> bool:
        return self._speakers.split(line.text).speaker is not None

    def _header_length(self, lines: Sequence[_Line]) -> int:
        """Count the lines of a title, a date and such before the first turn."""
        if self._ranged:
            return next((n for n, line in enumerate(lines) if line.start is not None), len(lines))
        opening = lines[:_LONGEST_HEADER_LINES]
        marked = [n for n, line in enumerate(opening) if line.stamped or self._is_named(line)]
        if not marked:
            return 0
        stamped = next((n for n in marked if opening[n].stamped), None)
        if stamped is not None and not any(self._is_speech(line) for line in opening[:stamped]):
            return stamped
        length = next((n for n, line in enumerate(opening) if self._is_speech(line)), marked[-1])
        if length <= marked[0]:
            return length if length == marked[0] or self._is_set_apart(lines, length) else 0
        # Fields like `Date: 4 May 2026` look like turns, up to a blank line or the last date.
        dated = [n for n in range(marked[0], length) if _DATE.search(lines[n].text)]
        breaks = [n for n in range(1, length + 1) if lines[n].after_blank]
        if not dated:
            return marked[0]
        if after := [n for n in breaks if n > dated[-1]]:
            return (
                after[0] if len(breaks) < length or self._speakers.recurs(lines[length].text) else 0
            )
        return dated[-1] + 1 if self._speakers.recurs(lines[length].text) else marked[0]

    @staticmethod
    def _is_set_apart(lines: Sequence[_Line], length: int) -> bool:
        return lines[length].after_blank or is_product_note(lines[length].text)

    def _is_speech(self, line: _Line) -> bool:
        if is_product_note(line.text):
            return False
        name, words = self._speakers.split(line.text)
        if name is not None and (self._speakers.recurs(line.text) or not words):
            return True
        return ends_a_sentence(words) or words[:1].islower()

    def _footer_start(self, lines: Sequence[_Line]) -> int:
        """Find a program's log after timed lines, or a closing note that gives the duration."""
        start = len(lines)
        if self._ranged:
            while start and lines[start - 1].start is None:
                start -= 1
            return start
        while start and not lines[start - 1].stamped and not self._is_named(lines[start - 1]):
            start -= 1
        for place in range(start, len(lines)) if start else ():
            if lines[place].after_blank and re.search(r"\d:\d\d:\d\d", lines[place].text):
                return place
        return len(lines)

    def _first_unknown_line(self, lines: Sequence[_Line]) -> int | None:
        """If many lines would be labelled with a time or a column in them, give the first."""
        unknown = []
        for line in lines:
            if "\t" in line.text or _ANY_TIME.search(line.text):
                name, words = self._speakers.split(line.text)
                before_time = _ANY_TIME.split(words, 1)[0].rstrip().rpartition(" ")[2]
                in_speech = name is not None or before_time.islower() or ends_a_sentence(words)
                in_speech |= words[:1].islower()
                if "\t" in words or _SET_OUT_TIME.search(line.text) or not in_speech:
                    unknown.append(line.number)
        return unknown[0] if len(unknown) > 1 and 4 * len(unknown) >= len(lines) else None
