"""Plain text, in whichever layout it has."""

import re
from collections.abc import Iterable, Iterator

from stream_tagger.events import Utterance
from stream_tagger.files.headed_turns import HeadedTurns
from stream_tagger.files.headings import HeadingFinder
from stream_tagger.files.source import Found, Notice, Passage
from stream_tagger.files.text_lines import text_lines
from stream_tagger.files.turn_lines import TurnLines

LINE_END = re.compile(rb"\n")


def utterances(passages: Iterable[Found[Passage]]) -> Iterator[Found[Utterance | Notice]]:
    """Read turns on lines of their own, or under headings once a passage shows those."""
    finder = HeadingFinder()
    headed, one_to_a_line = HeadedTurns(finder.names), TurnLines()
    for number, passage in passages:
        if not isinstance(passage, Passage):
            yield number, passage
        elif lines := text_lines(passage):
            headings = finder.find(lines)
            yield from headed.read(lines, headings) if finder.style else one_to_a_line.read(lines)
