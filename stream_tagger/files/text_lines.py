"""What the layouts of plain text have in common."""

import re
from typing import NamedTuple

from stream_tagger.files.source import Passage

_PRODUCT_NOTE = re.compile(
    r"Transcribed by https?://\S+"
    r"|[^:]{1,80} (?:started|stopped) transcription"
    r"|(?:Transcription|Meeting) ended after \d+:\d\d:\d\d.{0,3}"
    r"|This editable transcript was computer generated.*"
)


class TextLine(NamedTuple):
    """A line that is not blank, stripped."""

    number: int
    text: str
    after_blank: bool


def text_lines(passage: Passage) -> list[TextLine]:
    lines, after_blank = [], False
    for number, line in enumerate(passage.lines, passage.first_number):
        if text := line.strip():
            lines.append(TextLine(number, text, after_blank))
        after_blank = not text
    return lines


def is_product_note(text: str) -> bool:
    """Whether Otter, Teams or Meet wrote the line about the transcript itself."""
    return _PRODUCT_NOTE.fullmatch(text.strip("*# ")) is not None
