"""From cues to utterances: speakers, rolling captions, and utterances that span cues."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from stream_tagger.events import Utterance
from stream_tagger.files.cues import Cue, Line, cues
from stream_tagger.files.source import Found, Notice, Passage
from stream_tagger.files.speakers import Speakers, is_written_like_a_name, without_sounds

BLANK_LINE = re.compile(rb"\n\r?\n")
_NEW_TURN = re.compile(r"(?:>>+|[-–—](?!\d))\s*")
_TURN_WITHIN_A_LINE = re.compile(r"(?<!>)(?=>>)|(?<=[.?!] )(?=-(?!\d))")
_WEBEX_NAME = re.compile(r'\d+ "(.*)" \(\d+\)')
_TEAMS_PART = re.compile(r"(.+/\d+)-\d+")
_FLASH_SECONDS = 0.05
"""YouTube scrolls with a cue this short, which only repeats the line before."""


@dataclass
class _Turn:
    number: int
    cue: Cue
    speaker: str | None
    words: list[str]
    end: float


def utterances(passages: Iterable[Found[Passage]]) -> Iterator[Found[Utterance | Notice]]:
    """Read subtitles. Each passage must end between cues."""
    reader = _Reader()
    for number, passage in passages:
        if isinstance(passage, Passage):
            yield from reader.read(passage)
        else:
            yield number, passage


class _Reader:
    def __init__(self) -> None:
        self._speakers = Speakers()
        self._on_screen: list[str] = []
        self._rolling = False
        self._names_on_first_lines: bool | None = None

    def read(self, passage: Passage) -> list[Found[Utterance | Notice]]:
        found: list[Found[Utterance | Notice]] = []
        timed: list[tuple[int, Cue]] = []
        for number, item in cues(passage):
            if isinstance(item, Cue):
                timed.append((number, item))
            else:
                found.append((number, item))
        self._study([cue for _, cue in timed], passage)
        turns = [turn for number, cue in timed for turn in self._turns(number, cue)]
        for turn in _joined(turns):
            text = without_sounds(" ".join(turn.words))
            event = Utterance(
                text, speaker=turn.speaker or None, start=turn.cue.start, end=turn.end
            )
            found.append((turn.number, event))
        return sorted(found, key=lambda item: item[0])

    def _study(self, timed: list[Cue], passage: Passage) -> None:
        shown = [[line.text for line in cue.lines if line.text] for cue in timed]
        repeats = [
            (cue, lines)
            for cue, (before, lines) in zip(timed[1:], pairwise(shown), strict=True)
            if lines and (lines[:1] == before[-1:] or (len(lines) > 2 and lines[:2] == before[-2:]))
        ]
        scrolls = sum(len(lines) > 1 for _, lines in repeats)
        self._rolling |= (scrolls > 1 and 2 * scrolls >= len(timed) - 1) or any(
            0 < cue.end - cue.start <= _FLASH_SECONDS for cue, _ in repeats
        )
        if self._names_on_first_lines is None and timed:
            # Teams' text has no header and no cue numbers, unlike subtitles that wrap.
            marked = any(
                line.startswith("WEBVTT") or line.strip().isdigit() for line in passage.lines[:3]
            ) or any(line.voice for cue in timed for line in cue.lines)
            names = [lines[0] for lines in shown if len(lines) > 1 and ":" not in lines[0]]
            named = sum(map(is_written_like_a_name, names)) + len(names) - len(set(names))
            self._names_on_first_lines = not marked and 2 * min(named, len(names)) > len(timed)
        bare = [[_without_turn_mark(line) for line in lines] for lines in shown]
        self._speakers.study(
            [lines[0] for lines in bare if lines], [line for lines in bare for line in lines[1:]]
        )

    def _new_lines(self, cue: Cue) -> list[Line]:
        """In rolling captions, leave out what is still on screen from the cue before."""
        lines = [line for line in cue.lines if line.text or line.voice is not None]
        texts, before = [line.text for line in lines], self._on_screen[-3:]
        self._on_screen = texts
        if not self._rolling:
            return lines
        scrolling = cue.end - cue.start <= _FLASH_SECONDS or bool(
            cue.lines and not cue.lines[-1].text
        )
        most = min(len(before), len(texts) - (not scrolling))
        return lines[next((n for n in range(most, 0, -1) if texts[:n] == before[-n:]), 0) :]

    def _turns(self, number: int, cue: Cue) -> Iterator[_Turn]:
        lines, turns, voiced = self._new_lines(cue), list[_Turn](), False
        if self._names_on_first_lines and len(lines) > 1:
            lines = [Line("", voice=lines[0].text), *lines[1:]]
        elif named := _WEBEX_NAME.fullmatch((cue.identifier or "")[:200]):
            lines = [Line("", voice=named[1]), *lines]
        if any(">>" in line.text or line.text.startswith("-") for line in lines):
            lines = [
                Line(part.strip(), None if n else line.voice)
                for line in lines
                for n, part in enumerate(_TURN_WITHIN_A_LINE.split(line.text))
                if part or line.voice is not None
            ]
        for place, (text, speaker) in enumerate(lines):
            voiced |= speaker is not None
            starts = speaker is not None or not turns
            if not voiced:
                if mark := _NEW_TURN.match(text):
                    text, starts = text[mark.end() :], True
                # A wrapped line starts a turn only with a name that is plainly one.
                may_be_named = starts or (turns[-1].words and self._speakers.stands_out(text))
                if may_be_named or (not turns[-1].words and turns[-1].speaker is None):
                    speaker, text = self._speakers.split(text, words_follow=place + 1 < len(lines))
            if starts or speaker is not None:
                turns.append(_Turn(number, cue, speaker, [], cue.end))
            if text:
                turns[-1].words.append(text)
        return (turn for turn in turns if turn.words)


def _without_turn_mark(line: str) -> str:
    return line[mark.end() :] if (mark := _NEW_TURN.match(line)) else line


def _joined(turns: list[_Turn]) -> list[_Turn]:
    """Teams cuts an utterance into cues `14-0`, `14-1` and so on, with others' cues between."""
    joined: list[_Turn] = []
    first_parts: dict[tuple[str, str | None], _Turn] = {}
    for turn in turns:
        part = _TEAMS_PART.fullmatch((turn.cue.identifier or "")[:200].strip())
        first = first_parts.setdefault((part[1], turn.speaker), turn) if part else turn
        if first is turn:
            joined.append(turn)
        else:
            first.words += turn.words
            first.end = max(first.end, turn.end)
    return joined
