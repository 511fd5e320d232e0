"""Reading transcripts and saved recogniser logs, one message at a time."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from typing import BinaryIO, NamedTuple, TextIO

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.files import cues, json_values, msgpack_values, tables, turn_lines
from stream_tagger.files.source import Found, as_text
from stream_tagger.formats import EVENTS, FORMATS, Message, load_format

_TRANSCRIPTS: dict[str, Callable[[TextIO], Iterable[Found[Utterance]]]] = {
    "csv": tables.utterances,
    "tsv": tables.utterances,
    "vtt": cues.utterances,
    "srt": cues.utterances,
    "text": turn_lines.utterances,
}
FILE_FORMATS = (*FORMATS, *_TRANSCRIPTS)
_EXTENSIONS = {".txt": "text", ".webvtt": "vtt", ".mpk": "msgpack"}


class FileMessage(NamedTuple):
    message: Message
    payload: bytes


def file_format(path: str, chosen: str | None) -> str:
    extension = PurePath(path).suffix.lower()
    by_name = _EXTENSIONS.get(extension, extension[1:])
    return chosen or (by_name if by_name in FILE_FORMATS else "json")


def message_format(name: str) -> str:
    """Transcripts are read as the project's own events."""
    return EVENTS.name if name in _TRANSCRIPTS else name


def read_messages(stream: BinaryIO, name: str) -> Iterator[Found[FileMessage]]:
    """Give each message, or the reason that it is refused, with the number of its first line."""
    form = load_format(message_format(name))
    found: Iterable[Found[Utterance | bytes]]
    if name == "msgpack":
        found = msgpack_values.payloads(stream)
    else:
        found = _TRANSCRIPTS.get(name, json_values.payloads)(as_text(stream))
    for line, item in found:
        try:
            if isinstance(item, BadInputError):
                raise item
            payload = item if isinstance(item, bytes) else msgspec.json.encode(item)
            yield line, FileMessage(form.decode(payload), payload)
        except BadInputError as error:
            yield line, error
        except UnicodeError:
            yield line, BadInputError("the line is not UTF-8: save the file as UTF-8")
