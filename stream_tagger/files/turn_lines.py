"""Text with one turn to a line: `Speaker: words`, with or without a time."""

import re
from collections.abc import Iterator, Sequence

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.files.source import Found, Notice, ReadingStoppedError, left_out
from stream_tagger.files.speakers import (
    Speakers,
    ends_a_sentence,
    is_written_like_a_name,
    without_sounds,
)
from stream_tagger.files.stamps import Line, Stamps
from stream_tagger.files.text_lines import TextLine, is_product_note

_MINUTES = re.compile(r":(?<=\d:)\d\d(?!\d)")
_SET_OUT_TIME = re.compile(
    r"^\W{0,3}\d\d?:\d\d\S*+\s++[^\w\s]|[\[(<{|@=;\"]\s?\d\d?:\d\d"
    r"|\d:\d\d\s?[\])>}|;]|\d:\d\d:\d\d|\d:\d\d: "
)
"""A time that is written as no recogniser writes a spoken one."""
_NUMBER_COLUMNS = re.compile(r"\d++\.\d++[ ,;-]++\d++\.\d++[ ,;:]|\d++[,;]\d++[,;][^\d\s]")
_DATE = re.compile(r"\b(?:19|20)\d\d\b|\d/\d\d?/\d|\d:\d\d")
_RULE = re.compile(r"[-=_*~#`\s]+")
_LONGEST_HEADER_LINES = 40


class TurnLines:
    """Reads a file's passages. A line without a name goes on with the speaker before it."""

    def __init__(self) -> None:
        self._speakers = Speakers()
        self._stamps = Stamps()
        self._speaker: str | None = None
        self._names: set[str] = set()
        self._awaits_words = self._begun = self._amid_a_log = False

    def read(self, passage: Sequence[TextLine]) -> Iterator[Found[Utterance | Notice]]:
        lines = self._stamps.take_off(passage)
        self._speakers.study([line.text for line in lines if line.text])
        first, last = self._extent(lines)
        unknown = [line for line in lines[first:last] if self._has_unknown_layout(line.text)]
        unnamed = {line.number for line in unknown if not self._is_named(line)}
        if (len(unknown) > 1 and 4 * len(unknown) >= last - first) or (
            len(unnamed) > 2 and 20 * len(unnamed) >= last - first
        ):
            reason = "the times or columns are in no layout that is known; see docs/formats.md"
            yield unknown[0].number, ReadingStoppedError(reason)
            return
        self._begun = True
        if any(line.text for line in lines[:first]):
            yield left_out(lines[0].number, lines[first - 1].number, "a header")
        for line in lines[first:last]:
            if line.number in unnamed and not is_product_note(line.text):
                yield from self._read_doubtful(line)
            elif line.text and not _RULE.fullmatch(line.text):
                yield from self._read_line(line)
        if last < len(lines):
            yield left_out(lines[last].number, lines[-1].number, "a footer")

    def _read_doubtful(self, line: Line) -> Iterator[Found[Utterance | Notice]]:
        if _SET_OUT_TIME.search(line.text) and not ends_a_sentence(line.text):
            yield left_out(line.number, line.number, "a heading with a time")
        else:
            yield from self._read_line(line)

    def _read_line(self, line: Line) -> Iterator[Found[Utterance | Notice]]:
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

    def _is_named(self, line: Line) -> bool:
        return self._speakers.split(line.text).speaker is not None

    def _extent(self, lines: Sequence[Line]) -> tuple[int, int]:
        """Give the places at which the speech starts and ends."""
        # Whisper and its ports print a run of timed lines, between the lines of their own log.
        timed = [place for place, line in enumerate(lines) if line.start is not None]
        if timed and timed[-1] - timed[0] < len(timed):
            self._amid_a_log |= bool(self._speakers.split(lines[timed[0]].text).words)
        if self._amid_a_log:
            return (timed[0], timed[-1] + 1) if timed else (0, 0)
        first = 0 if self._begun else self._header_length(lines)
        return first, max(self._footer_start(lines), first)

    def _header_length(self, lines: Sequence[Line]) -> int:
        """Count the lines of a title, a date and such before the first turn."""
        opening = lines[:_LONGEST_HEADER_LINES]
        marked = [n for n, line in enumerate(opening) if line.stamped or self._is_named(line)]
        if not marked:
            return 0
        speech = next((n for n, line in enumerate(opening) if self._is_speech(line)), len(opening))
        if (stamp := next((n for n in marked if opening[n].stamped), speech + 1)) <= speech:
            return stamp
        speech = min(speech, marked[-1])
        if speech < marked[0]:
            return speech if lines[speech].after_blank else 0
        # Fields like `Date: 4 May 2026` look like turns, up to a blank line or the last date.
        dated = [n for n in range(marked[0], speech) if _DATE.search(lines[n].text)]
        breaks = [n for n in range(1, speech + 1) if lines[n].after_blank]
        turns_follow = self._speakers.recurs(lines[speech].text)
        if not dated:
            under_a_title = marked[0] > 0 and breaks == [speech]
            return speech if under_a_title and turns_follow else marked[0]
        if later_breaks := [n for n in breaks if n > dated[-1]]:
            return later_breaks[0] if turns_follow or len(breaks) < speech else marked[0]
        return dated[-1] + 1 if turns_follow else marked[0]

    def _is_speech(self, line: Line) -> bool:
        if is_product_note(line.text):
            return False
        name, words = self._speakers.split(line.text)
        if name is not None and (self._speakers.recurs(line.text) or not words):
            return True
        return ends_a_sentence(words) or words[:1].islower()

    def _footer_start(self, lines: Sequence[Line]) -> int:
        """Find a closing note that gives the duration, as Meet writes in the user's language."""
        start = len(lines)
        while start and not lines[start - 1].stamped and not self._is_named(lines[start - 1]):
            start -= 1
        for place in range(start, len(lines)) if start else ():
            if lines[place].after_blank and re.search(r"\d:\d\d:\d\d", lines[place].text):
                return place
        return len(lines)

    def _has_unknown_layout(self, text: str) -> bool:
        """Whether the line would be labelled with a time or a column in it."""
        if _NUMBER_COLUMNS.match(text):
            return True
        has_time = _MINUTES.search(text)
        if not (has_time or "\t" in text or "|" in text):
            return False
        name, words = self._speakers.split(text)
        if "\t" in words or ("|" in words and is_written_like_a_name(words.partition("|")[0])):
            return True
        if not has_time or _SET_OUT_TIME.search(text):
            return bool(has_time)
        word_before = text[: has_time.start()].rstrip("0123456789 ").rpartition(" ")[2]
        spoken = word_before.islower() or words[:1].islower() or ends_a_sentence(words)
        return name is None and not spoken
