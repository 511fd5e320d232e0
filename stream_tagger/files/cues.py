"""Cutting WebVTT, SRT, SBV and the text that Teams saves into cues, with webvtt-py."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.files.clocks import clock_seconds
from stream_tagger.files.source import Found, Notice, Passage, left_out

TIMING = re.compile(
    r"\s*+(\d[\d:.,]{0,20}+)\s*+-->\s*+(\d[\d:.,]{0,20}+)(?:\s++[\w-]++:\S++)*+\s*+$"
    r"|(\d{1,3}:\d\d:\d\d\.\d{3}),(\d{1,3}:\d\d:\d\d\.\d{3})\s*+$"
)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_SRT_STYLE = re.compile(r"\{\\[^{}]{0,80}\}")
_ANY_TIMES = "00:00.000 --> 00:00.000"


class Line(NamedTuple):
    """A line of a cue without its markup. `voice` is set where a `<v Name>` tag starts it."""

    text: str
    voice: str | None = None


class Cue(msgspec.Struct, gc=False):
    start: float
    end: float
    identifier: str | None
    lines: list[Line]


class _Timing(msgspec.Struct, gc=False):
    number: int
    start: float
    end: float


def cues(passage: Passage) -> Iterator[Found[Cue | Notice]]:
    """Give each cue, and a refusal for each block that is not one, in the order of their lines."""
    import webvtt

    lines, timings = _as_webvtt(passage)
    is_webvtt = next((line for line in lines if line), "").startswith("WEBVTT")
    if is_webvtt:
        lines[next(place for place, line in enumerate(lines) if line)] = "NOTE"
    document = webvtt.from_buffer(["WEBVTT", "", *lines])
    found: list[Found[Cue | Notice]] = [
        (timing.number, Cue(timing.start, timing.end, caption.identifier, _lines(caption.lines)))
        for timing, caption in zip(timings, document.captions, strict=True)
    ]
    has_header = passage.first_number == 1 and timings
    for issue in document.parse_issues:
        first = passage.first_number + issue.line - 3
        arrow = next((n for n, line in enumerate(issue.lines) if "-->" in line), None)
        if arrow is not None:
            found.append((first + arrow, BadInputError("the cue's times are not like 0:01:02.500")))
        elif has_header and first < timings[0].number:
            found.append(left_out(first, first + len(issue.lines) - 1, "a header"))
        elif "".join(issue.lines).strip() and not issue.lines[0].startswith(("STYLE", "REGION")):
            found.append((first, BadInputError("the cue has no `start --> end` line")))
    yield from sorted(found, key=lambda item: item[0])


def _as_webvtt(passage: Passage) -> tuple[list[str], list[_Timing]]:
    """Make the looser forms of cues valid WebVTT, line for line.

    The library reads no unpadded or decimal-comma times in WebVTT and numbers no cues' lines, so
    the times are taken out here.
    """
    lines, timings, numbered = passage.lines.copy(), list[_Timing](), False
    for place, line in enumerate(lines):
        if "-->" not in line and not (line[:1].isdigit() and "," in line):
            continue
        timing = TIMING.match(line)
        times = [clock_seconds(time) for time in timing.groups() if time] if timing else []
        if len(times) < 2 or times[0] is None or times[1] is None:
            # An arrow in speech is escaped. In a damaged timing it makes the library skip the cue.
            is_speech = not line.lstrip()[:1].isdigit()
            lines[place] = (
                line.replace("-->", "--&gt;") if is_speech or "-->" not in line else "-->"
            )
            continue
        lines[place] = _ANY_TIMES
        before = lines[place - 1].strip() if place else ""
        if place > 1 and lines[place - 2].isspace() and (before.isdigit() or "/" in before):
            lines[place - 2] = ""
        numbered = numbered if timings else before.isdigit()
        if numbered and before.isdigit():
            lines[place - 1] = ""
        timings.append(_Timing(passage.first_number + place, times[0], times[1]))
    return lines, timings


def _lines(marked_up: list[str]) -> list[Line]:
    lines = []
    for line in marked_up:
        unvoiced, *voiced = _VOICE.split(line) if "<v" in line else (line,)
        if unvoiced or not voiced:
            lines.append(Line(_plain(unvoiced)))
        for name, words in zip(voiced[::2], voiced[1::2], strict=True):
            lines.append(Line(_plain(words), voice=" ".join(_plain(name).split())))
    return lines


def _plain(marked_up: str) -> str:
    if "<" in marked_up or "&" in marked_up:
        import webvtt

        marked_up = webvtt.Caption(text=[marked_up]).text
    return (_SRT_STYLE.sub("", marked_up) if "{" in marked_up else marked_up).strip()
