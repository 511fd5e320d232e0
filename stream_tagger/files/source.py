"""Opening a file or a pipe, so that its reader can act before it has to wait."""

import io
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO, TypeVar

from stream_tagger.errors import BadInputError, StreamTaggerError
from stream_tagger.events import MAX_MESSAGE_BYTES

T = TypeVar("T")
Found = tuple[int, T | BadInputError]
"""A line number, with what was read there or why it could not be."""


class _Source(io.RawIOBase):
    def __init__(self, file: io.FileIO, before_waiting: Callable[[], None]) -> None:
        self._file = file
        self._before_waiting = before_waiting
        self._is_pipe = not file.seekable()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        # Windows cannot ask a pipe whether it has data.
        if self._is_pipe and (
            sys.platform == "win32" or not select.select([self._file], [], [], 0)[0]
        ):
            self._before_waiting()
        return self._file.readinto(buffer)


@contextmanager
def open_source(path: str, before_waiting: Callable[[], None] = lambda: None) -> Iterator[BinaryIO]:
    """`-` is standard input."""
    with io.FileIO(sys.stdin.fileno() if path == "-" else path, closefd=path != "-") as file:
        yield io.BufferedReader(_Source(file, before_waiting))


def as_text(stream: BinaryIO) -> TextIO:
    """Bytes that are not UTF-8 are kept as surrogates, so that only their own line is refused."""
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")


def numbered_lines(text: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_MESSAGE_BYTES), ""), 1):
        if len(line) >= MAX_MESSAGE_BYTES:
            raise StreamTaggerError(
                f"line {number} is past the limit of {MAX_MESSAGE_BYTES:,} bytes"
            )
        if number == 1 and "\0" in line:
            raise StreamTaggerError("the file is not UTF-8 text: save it as UTF-8")
        yield number, line
