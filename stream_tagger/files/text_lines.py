"""What the layouts of plain text have in common."""

import re

import msgspec

from stream_tagger.files.source import Passage

_MINUTES = re.compile(r":\d\d")
_PRODUCT_NOTE = re.compile(
    r"Transcribed by https?://\S+"
    r"|[^:]{1,80} (?:started|stopped) transcription"
    r"|(?:Transcription|Meeting) ended after \d+:\d\d:\d\d.{0,3}"
    r"|This editable transcript was computer generated.*"
    r"|Detecting language using up to .*|Detected language: \w+"
)


class TextLine(msgspec.Struct, gc=False):
    """A line that is not blank, stripped."""

    number: int
    text: str
    after_blank: bool
    has_time: bool


def text_lines(passage: Passage) -> list[TextLine]:
    lines, after_blank = [], False
    for number, line in enumerate(passage.lines, passage.first_number):
        if text := line.strip():
            lines.append(TextLine(number, text, after_blank, _MINUTES.search(text) is not None))
        after_blank = not text
    return lines


def is_product_note(text: str) -> bool:
    """Whether Otter, Teams, Meet or Whisper wrote the line about the transcript itself."""
    if "ranscri" not in text and "ended after" not in text and "Detect" not in text:
        return False
    return _PRODUCT_NOTE.fullmatch(text.strip("*# ")) is not None
