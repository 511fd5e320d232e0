"""Reading transcripts and saved recogniser logs, one message at a time."""

import io
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import BinaryIO, NamedTuple

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.files import json_values
from stream_tagger.files.recognition import kind_of, recognise
from stream_tagger.files.source import Found, Notice, ReadingStoppedError, as_text, passages
from stream_tagger.formats import EVENTS, FORMATS, Message, load_format

_TRANSCRIPTS = ("csv", "tsv", "vtt", "srt", "text", "docx", "chat")
FILE_FORMATS = (*FORMATS, *_TRANSCRIPTS)
_EXTENSIONS = {".txt": "text", ".webvtt": "vtt", ".sbv": "srt", ".mpk": "msgpack", ".tab": "tsv"}
_HEAD_BYTES = 65_536


class FileMessage(NamedTuple):
    message: Message
    payload: bytes


class Reading(NamedTuple):
    format: str
    """The message format of the payloads, which is `json` for any transcript."""
    found: Iterator[Found[FileMessage | Notice]]
    """Each message, or the reason that it is refused, with the number of its first line."""


def file_format(path: str, chosen: str | None) -> str:
    """Give the chosen format, or else the one that the file's extension suggests."""
    extension = PurePath(path).suffix.lower()
    by_name = _EXTENSIONS.get(extension, extension[1:])
    return chosen or (by_name if by_name in FILE_FORMATS else "json")


def read_file(stream: BinaryIO, name: str, chosen: bool = False) -> Reading:
    """Start reading a file. This waits for as much of a pipe as it takes to know the format.

    Args:
        stream: The file's bytes.
        name: One of `FILE_FORMATS`.
        chosen: The user named the format. Otherwise `json` and `text` are only a first guess.

    Raises:
        StreamTaggerError: Here or while reading, if no part of the file can be read.
    """
    if name == "docx":
        from stream_tagger.files import word

        stream, name, chosen = io.BytesIO(word.text_of(stream)), "text", False
    if not hasattr(stream, "peek"):
        stream = io.BufferedReader(stream, _HEAD_BYTES)  # type: ignore[type-var]
    if name == "text" or (name == "json" and not chosen):
        head: bytes = stream.peek(_HEAD_BYTES)
        kind = kind_of(head, name)
        if kind == "json" and not chosen:
            name, payloads = recognise(json_values.payloads(as_text(stream)), head)
            return _reading(name, payloads)
        if kind not in ("text", "json"):
            return read_file(stream, kind)
        name = "text"
    if name in FORMATS or name == "chat":
        return _reading(name, _payloads(stream, name))
    return Reading(EVENTS.name, _decoded(EVENTS.name, _encoded(_utterances(stream, name))))


def _reading(name: str, payloads: Iterable[Found[bytes]]) -> Reading:
    if name != "chat":
        return Reading(name, _decoded(name, payloads))
    from stream_tagger.files import chat_logs

    return Reading(EVENTS.name, _decoded(EVENTS.name, chat_logs.payloads(payloads)))


def _payloads(stream: BinaryIO, name: str) -> Iterator[Found[bytes]]:
    if name != "msgpack":
        return json_values.payloads(as_text(stream))
    from stream_tagger.files import msgpack_values

    return msgpack_values.payloads(stream)


def _utterances(stream: BinaryIO, name: str) -> Iterator[Found[Utterance | Notice]]:
    """Each reader is imported only for its own kind of file, so that `tag` starts fast."""
    if name in ("csv", "tsv"):
        from stream_tagger.files import tables

        return tables.utterances(tables.rows(as_text(stream)))
    if name in ("vtt", "srt"):
        from stream_tagger.files import subtitles

        return subtitles.utterances(passages(stream, subtitles.BLANK_LINE))
    from stream_tagger.files import plain_text

    return plain_text.utterances(passages(stream, plain_text.LINE_END))


def _encoded(found: Iterable[Found[Utterance | Notice]]) -> Iterator[Found[bytes | Notice]]:
    for line, item in found:
        try:
            yield line, msgspec.json.encode(item) if isinstance(item, Utterance) else item
        except UnicodeError:
            yield line, BadInputError("the line is not UTF-8: save the file as UTF-8")
        if isinstance(item, ReadingStoppedError):
            return


def _decoded(
    name: str, payloads: Iterable[Found[bytes | Notice]]
) -> Iterator[Found[FileMessage | Notice]]:
    decode, new_tuple = load_format(name).decode, tuple.__new__
    for line, payload in payloads:
        if isinstance(payload, bytes):
            try:
                # Calling `FileMessage` itself would take as long as decoding does.
                found: FileMessage | BadInputError = new_tuple(
                    FileMessage, (decode(payload), payload)
                )
            except BadInputError as error:
                found = error
            yield line, found
        else:
            yield line, payload
