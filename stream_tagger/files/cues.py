"""WebVTT, as Zoom and Teams write it, and SRT."""

import html
import re
from collections.abc import Iterator
from typing import TextIO

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.files.source import Found, numbered_lines
from stream_tagger.files.turn_lines import split_speaker

_CLOCK = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,15}(?:[.,]\d*)?(?:[eE][+-]?0?\d)?)")
_TIMING = re.compile(r"([\d:.,]+)\s*-->\s*([\d:.,]+)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_TAG = re.compile(r"</?(?:[biuvc]|font|lang|ruby|rt)(?:[\s.][^<>]*)?>|<[\d:.]+>|\{\\an\d\}")
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")


def clock_seconds(clock: str) -> float | None:
    if not (found := _CLOCK.fullmatch(clock)):
        return None
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return round(hours * 3600 + minutes * 60 + seconds, 6)


def utterances(text: TextIO) -> Iterator[Found[Utterance]]:
    for number, block in _blocks(text):
        timed = next((n for n, line in enumerate(block) if "-->" in line), None)
        if timed is None:
            if not _NOT_A_CUE.match(block[0]):
                yield number, BadInputError("the cue has no `start --> end` line")
            continue
        timing = _TIMING.match(block[timed])
        start, end = map(clock_seconds, timing.groups()) if timing else (None, None)
        if start is None or end is None:
            yield number + timed, BadInputError("the cue's times are not like 00:01:02.500")
            continue
        for speaker, words in _turns(block[timed + 1 :]):
            yield number, Utterance(words, speaker=speaker, start=start, end=end)


def _blocks(text: TextIO) -> Iterator[tuple[int, list[str]]]:
    """A blank line ends a block, and so does a second timing line if the blank one is missing."""
    block: list[str] = []
    first, timed = 0, False
    for number, raw in numbered_lines(text):
        line = raw.strip()
        if block and (not line or (timed and _TIMING.match(line))):
            yield first, block[:-1] if line and block[-1].isdigit() else block
            block, timed = [], False
        if line:
            first = first if block else number
            timed = timed or "-->" in line
            block.append(line)
    if block:
        yield first, block


def _turns(body: list[str]) -> Iterator[tuple[str | None, str]]:
    unvoiced, *voiced = _VOICE.split(" ".join(body))
    if words := _plain(unvoiced):
        yield split_speaker(words)
    for name, words in zip(voiced[::2], voiced[1::2], strict=True):
        yield " ".join(_plain(name).split()) or None, _plain(words)


def _plain(marked_up: str) -> str:
    return html.unescape(_TAG.sub("", marked_up)).strip()
