"""Plain text with one turn to a line: `Speaker: words`."""

import re
from collections.abc import Iterator
from typing import TextIO

from stream_tagger.events import Utterance
from stream_tagger.files.source import Found, numbered_lines

_TIME_STAMP = re.compile(r"[\[(]\d[\d:.,]*[\])]\s*|\d+:\d\d:\d\d[\d.,]*\s+")
_NAMED = re.compile(r"([^:：?!\"]{1,60}?)\s?[:：](?![\d/])\s*(.*)", re.DOTALL)
_LONGEST_NAME_WORDS = 6
_PRONOUN_NAMES = ("You", "you", "I")
_SPEECH = re.compile(
    r"(?:^|\s)(?:i|you|we|it|is|are|was|this|that|so|okay|well|look|listen|note|remember|said"
    r"|question|thing|example|yes|no|yeah)(?:['’,\s]|$)",
    re.IGNORECASE,
)


def split_speaker(line: str) -> tuple[str | None, str]:
    """Take a leading `Name:` off a line, but not the first half of "the thing is: it broke"."""
    if named := _NAMED.fullmatch(line):
        words = named[1].split()
        short = len(words) <= 2
        capitalised = (
            len(words) <= _LONGEST_NAME_WORDS and not named[1].split(" (")[0].split()[-1].islower()
        )
        like_a_name = (short or capitalised) and not _SPEECH.search(named[1])
        if like_a_name or named[1] in _PRONOUN_NAMES:
            return " ".join(words), named[2]
    return None, line


def utterances(text: TextIO) -> Iterator[Found[Utterance]]:
    """A line without a name goes on with the speaker before it."""
    speaker = None
    for number, raw in numbered_lines(text):
        line = raw.strip()
        if stamp := _TIME_STAMP.match(line):
            line = line[stamp.end() :]
        named, words = split_speaker(line)
        speaker = named or speaker
        if words:
            yield number, Utterance(words, speaker=speaker)
