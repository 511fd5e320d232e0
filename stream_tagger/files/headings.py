"""Finding the headings in text where each turn has one, as Zoom, Otter and Teams save it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from stream_tagger.files.clocks import CLOCK, clock_seconds
from stream_tagger.files.speakers import (
    LONGEST_NAME_CHARACTERS,
    ends_a_sentence,
    is_written_like_a_name,
)
from stream_tagger.files.text_lines import TextLine

_TIME = rf"(?P<time>{CLOCK})(?P<of_day>\s?[AaPp]\.?[Mm]\.?)?(?:\s?[-–]\s?{CLOCK})?"
_TIME_LAST = re.compile(
    rf"(?P<name>.*?)(?P<gap>(?:\s[-–|•·]|[,:])?\s++[\[(]?|[\[(]|^){_TIME}[\])]?:?"
)
_TIME_FIRST = re.compile(rf"[\[(]?{_TIME}[\])]?(?P<gap>\s++(?:[-–|•·]\s++)?)(?P<name>.+?):?")
_NOT_IN_A_NAME = re.compile(r"[:?!\t]|\b(?:19|20)\d\d\b|\d/\d")
_LONGEST_HEADING = LONGEST_NAME_CHARACTERS + 40


class Heading(NamedTuple):
    speaker: str | None
    seconds: float | None
    """None where it is plainly the time of day."""
    style: str
    """How it is set out. A file has one style."""
    is_marked: bool = False
    """It is set out as speech never is."""
    line_count: int = 1


Headings = dict[int, Heading]
"""By their places among a passage's lines."""


class HeadingFinder:
    """Finds the headings of a file's passages, in the style that the first ones had."""

    def __init__(self) -> None:
        self.style: str | None = None
        self.names: set[str] = set()

    def find(self, lines: Sequence[TextLine]) -> Headings:
        """Give no headings if the file has another layout."""
        found = {} if self.style == "name" else self._timed(lines)
        if not found and self.style in (None, "name"):
            found = self._bare_names(lines)
        named = [heading for heading in found.values() if heading.speaker]
        self.names.update(heading.speaker or "" for heading in named)
        self.style = self.style or (named[0].style if named else None)
        return found

    def _timed(self, lines: Sequence[TextLine]) -> Headings:
        candidates = {
            n: found
            for n, line in enumerate(lines)
            if line.has_time and (found := _heading(line.text))
        }
        lone_times = {n: found for n, found in candidates.items() if found.speaker is None}
        named = _with_adjacent_names(lines, lone_times) or self._in_one_style(lines, candidates)
        if self.style is None and not _make_a_layout(lines, named):
            return {}
        first = 0 if self.style else min(named)
        # Otter writes only the time where it knows no name.
        unnamed = {
            place: heading
            for place, heading in lone_times.items()
            if place >= first and lines[place].after_blank and place - 1 not in named
        }
        return unnamed | named

    def _in_one_style(self, lines: Sequence[TextLine], candidates: Headings) -> Headings:
        styles = Counter[str]()
        for heading in candidates.values():
            styles[heading.style] += (heading.speaker is not None) * (1 + heading.is_marked)
        style = self.style or max(styles, key=styles.__getitem__, default=None)
        styled = {n: found for n, found in candidates.items() if found.style == style}
        uses = Counter(found.speaker for n, found in styled.items() if n - 1 not in styled)
        named: Headings = {}
        for place, heading in styled.items():
            name, set_apart = heading.speaker, lines[place].after_blank or place == 0
            if name is None:
                continue
            if place - 1 in named and not set_apart:  # this is where the words belong
                accepted = uses[name] > 0 and is_written_like_a_name(name)
            else:
                accepted = set_apart or uses[name] > 1 or is_written_like_a_name(name)
            if accepted or heading.is_marked or name in self.names:
                named[place] = heading
        # A header's "Duration 45:10" is later than the turn after it.
        for place, next_place in pairwise(list(named) if self.style is None else ()):
            heading = named[place]
            if uses[heading.speaker] > 1 or (heading.seconds or 0) <= (
                named[next_place].seconds or 0
            ):
                break
            del named[place]
        return named

    def _bare_names(self, lines: Sequence[TextLine]) -> Headings:
        """Find names on lines of their own, with no times."""
        possible = {
            place
            for place, line in enumerate(lines)
            if _is_bare_name(line.text)
            and (line.after_blank or place == 0 or " " in line.text)
            and (place + 1 < len(lines) or self.style)
        }
        places = [p for p in sorted(possible) if p - 1 not in possible or lines[p].after_blank]
        if self.style is None:
            uses = Counter(lines[place].text for place in places)
            blocks = 1 + sum(line.after_blank for line in lines[1:])
            head_blocks = sum(not lines[place + 1].after_blank for place in places)
            in_blocks = blocks > 1 and head_blocks >= max(0.8 * blocks, 2)
            recurring = sum(count for count in uses.values() if count > 1)
            if not in_blocks and not (len(uses) > 1 and 3 * recurring >= len(lines)):
                return {}
        return {place: Heading(lines[place].text.strip("#*=- "), None, "name") for place in places}


def _heading(text: str) -> Heading | None:
    """Read a line that is a time, with or without a name."""
    if len(text) > _LONGEST_HEADING:
        return None
    if not (found := _TIME_LAST.fullmatch(text) or _TIME_FIRST.fullmatch(text)):
        return None
    name, mark = found["name"].strip(), found["gap"].strip()
    seconds = None if found["of_day"] else clock_seconds(found["time"])
    if name.startswith("[") and name.endswith("]") and found.re is _TIME_LAST:
        return Heading(name[1:-1].strip() or None, None, "[name] time", is_marked=True)
    if _NOT_IN_A_NAME.search(name):
        return None
    mark += " am/pm" if found["of_day"] else ""
    if found.re is _TIME_LAST:
        is_marked = found["gap"] not in (" ", ", ", ": ")
        return Heading(name or None, seconds, f"name{mark} time", is_marked)
    if ends_a_sentence(name) and not (is_written_like_a_name(name) and name[-2:-1].isupper()):
        return None
    return Heading(name, seconds, f"time{mark} name")


def _make_a_layout(lines: Sequence[TextLine], named: Headings) -> bool:
    """Headings have words under them, and one or two lines like "At 10:30" are not enough."""
    with_words = [
        place
        for place, heading in named.items()
        if (under := place + heading.line_count) < len(lines) and under not in named
    ]
    if 2 * len(with_words) <= len(named):
        return False
    with_colons = sum(": " in line.text[:LONGEST_NAME_CHARACTERS] for line in lines)
    if with_colons > max(len(named), len(lines) / 2):
        return False
    if any(heading.is_marked for heading in named.values()):
        return True
    uses = Counter(heading.speaker or "" for heading in named.values())
    written_so = {name for name in uses if is_written_like_a_name(name)}
    believed = {name: count for name, count in uses.items() if count > 1 or name in written_so}
    if 2 * sum(believed.values()) < len(named) or not (written_so or len(believed) > 1):
        return False
    return len(named) > 1 or 0 in named or lines[min(named)].after_blank


def _is_bare_name(text: str) -> bool:
    return (
        len(text) <= LONGEST_NAME_CHARACTERS
        and not ends_a_sentence(text)
        and ":" not in text
        and is_written_like_a_name(text)
    )


def _with_adjacent_names(lines: Sequence[TextLine], lone_times: Headings) -> Headings:
    """Where most lone times have a name on the line before or after, the two are one heading."""
    best: Headings = {}
    best_score = 0
    for step in (-1, 1):
        # The words need a line of their own, between one heading and the next.
        beside = {
            place: text
            for place in lone_times
            if 0 <= place + step < len(lines)
            and lone_times.keys().isdisjoint((place + step, place + 2 * step))
            and len(text := lines[place + step].text) <= LONGEST_NAME_CHARACTERS
            and not ends_a_sentence(text)
            and not lines[max(place, place + step)].after_blank
        }
        uses = Counter(beside.values())
        score = sum(uses[text] > 1 or _is_bare_name(text) for text in beside.values())
        if score > max(best_score, 1) and score >= 0.7 * len(lone_times):
            best_score = score
            best = {
                min(place, place + step): Heading(
                    text, lone_times[place].seconds, "two lines", is_marked=True, line_count=2
                )
                for place, text in beside.items()
            }
    return best
