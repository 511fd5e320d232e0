"""Opening a file or a pipe, and cutting it into lines without waiting for more than it needs."""

import io
import re
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TextIO, TypeVar

from stream_tagger.errors import BadInputError, StreamTaggerError
from stream_tagger.events import MAX_MESSAGE_BYTES

T = TypeVar("T")
Found = tuple[int, T | BadInputError]
"""A line number, with what was read there or why it could not be."""

_BUFFER_BYTES = 65_536
_PASSAGE_BYTES = 2_000_000
_GATHER_SECONDS = 0.05


class Notice(NamedTuple):
    """Something to tell the user that is not a refusal, such as lines left out as a header."""

    text: str
    last_line: int | None = None


class ReadingStoppedError(BadInputError):
    """A refusal after which the rest of the file cannot be read."""


class Passage(NamedTuple):
    """Consecutive lines, without their line breaks."""

    first_number: int
    lines: list[str]


class _Source(io.RawIOBase):
    def __init__(self, file: io.FileIO, before_waiting: Callable[[], None]) -> None:
        self._file = file
        self._before_waiting = before_waiting
        self._is_pipe = not file.seekable()

    def readable(self) -> bool:
        return True

    def is_ready(self, within_seconds: float) -> bool:
        if not self._is_pipe:
            return True
        # Windows cannot ask a pipe whether it has data.
        return sys.platform != "win32" and any(select.select([self._file], [], [], within_seconds))

    def readinto(self, buffer: Any) -> int | None:
        if not self.is_ready(0):
            self._before_waiting()
        return self._file.readinto(buffer)


@contextmanager
def open_source(
    path: str, before_waiting: Callable[[], None] = lambda: None
) -> Iterator[io.BufferedReader]:
    """Open a file for reading.

    Args:
        path: The file, or `-` for standard input.
        before_waiting: Called whenever a pipe has nothing to read yet.

    Raises:
        StreamTaggerError: Standard input is closed.
    """
    if path == "-" and sys.stdin is None:
        raise StreamTaggerError("standard input is closed")
    with io.FileIO(sys.stdin.fileno() if path == "-" else path, closefd=path != "-") as file:
        yield io.BufferedReader(_Source(file, before_waiting), _BUFFER_BYTES)


def as_text(stream: BinaryIO) -> TextIO:
    """Bytes that are not UTF-8 are kept as surrogates, so that only their own line is refused."""
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")


def split_lines(content: bytes) -> list[str]:
    """Decode as `as_text` does."""
    text = content.decode("utf-8-sig", "surrogateescape")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def numbered_lines(text: TextIO) -> Iterator[Found[str]]:
    """Give each line with its line break. One that is too long is refused, and reading goes on."""
    read = partial(text.readline, MAX_MESSAGE_BYTES)
    for number, line in enumerate(iter(read, ""), 1):
        if number == 1:
            check_is_text(line)
        if len(line) < MAX_MESSAGE_BYTES:
            yield number, line
            continue
        while line and not line.endswith("\n"):
            line = read()
        yield number, _too_long()


def passages(stream: BinaryIO, breaks: re.Pattern[bytes]) -> Iterator[Found[Passage]]:
    """Give as many lines at a time as can be had without waiting, so that a layout shows.

    That is all of any but a huge file. Otherwise a passage ends at a match of `breaks`.
    """
    number, pending, ended = 1, bytearray(), False
    while not ended:
        searched = max(len(pending) - 3, 0)
        ended = _gather(stream, pending)
        cut = len(pending)
        if not ended:
            cut = max((found.end() for found in breaks.finditer(pending, searched)), default=0)
        if not cut and len(pending) >= MAX_MESSAGE_BYTES:
            cut = pending.rfind(b"\n") + 1
            if not cut:
                yield number, _too_long()
                while (rest := stream.readline(_PASSAGE_BYTES)) and not rest.endswith(b"\n"):
                    pass
                number, pending = number + 1, bytearray()
        if cut:
            lines = split_lines(bytes(pending[:cut]))
            del pending[:cut]
            if number == 1:
                check_is_text(lines[0])
            if not lines[-1]:
                lines.pop()
            yield number, Passage(number, lines)
            number += len(lines)


def _gather(stream: BinaryIO, pending: bytearray) -> bool:
    """Read what is there or comes at once, and say whether the stream has ended."""
    source, enough, deadline = getattr(stream, "raw", None), len(pending) + _PASSAGE_BYTES, 0.0
    while chunk := stream.read1(_PASSAGE_BYTES):  # type: ignore[attr-defined]
        pending += chunk
        deadline = deadline or time.monotonic() + _GATHER_SECONDS
        if len(pending) >= enough or (
            isinstance(source, _Source) and not source.is_ready(max(deadline - time.monotonic(), 0))
        ):
            return False
    return True


def check_is_text(first_line: str) -> None:
    """Raise `StreamTaggerError` for UTF-16, a binary file or a document with markup."""
    if "\0" in first_line or first_line.startswith(("\udcff\udcfe", "\udcfe\udcff", "%PDF-")):
        raise StreamTaggerError("the file is not UTF-8 text: save it as UTF-8")
    if first_line.lower().startswith(("<?xml", "<!doctype", "<html", "{\\rtf")):
        raise StreamTaggerError("the file is XML, HTML or RTF: save it as plain text or .docx")


def _too_long() -> BadInputError:
    return BadInputError(f"the line is past the limit of {MAX_MESSAGE_BYTES:,} bytes", "too_large")


def left_out(first: int, last: int, what: str) -> tuple[int, Notice]:
    """Report lines that are not speech."""
    return first, Notice(f"left out as {what}", None if last == first else last)
