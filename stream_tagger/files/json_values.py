"""Cutting a file into JSON objects: one to a line, pretty-printed in a row, or in arrays."""

import re
from collections.abc import Iterator
from typing import TextIO

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import MAX_MESSAGE_BYTES
from stream_tagger.files.source import Found, numbered_lines

_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\]++|\\.)*+"?')
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


def payloads(text: TextIO) -> Iterator[Found[bytes]]:
    scanner = _Scanner()
    for number, line in numbered_lines(text):
        if line.startswith("{"):
            # An object at the margin starts afresh, so one cut-off line costs only itself.
            if scanner.depth and not scanner.unindented:
                yield scanner.abandon("the JSON object is not closed")
            if not scanner.depth and _is_json(payload := _as_bytes(line)):
                yield number, payload
                continue
        yield from scanner.scan(number, line)
    if scanner.depth:
        yield scanner.abandon("the JSON object is not closed")


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _is_json(payload: bytes) -> bool:
    try:
        _check_syntax(payload)
    except (ValueError, RecursionError):
        return False
    return True


class _Scanner:
    """Finds where each object ends by its braces, and leaves the parsing to the format."""

    def __init__(self) -> None:
        self.depth = 0
        self._parts: list[str] = []
        self._size = 0
        self._first_line = 0

    @property
    def unindented(self) -> bool:
        return len(self._parts) > 1 and self._parts[1].startswith('"')

    def abandon(self, reason: str) -> Found[bytes]:
        self.depth, self._parts, self._size = 0, [], 0
        return self._first_line, BadInputError(reason, "malformed")

    def scan(self, number: int, line: str) -> Iterator[Found[bytes]]:
        place = 0
        while place < len(line):
            if not self.depth:
                place = between.end() if (between := _BETWEEN_OBJECTS.match(line, place)) else place
                if place == len(line):
                    return
                self._first_line = number
                if line[place] != "{":
                    yield self.abandon(
                        "not a JSON object; for plain lines of speech, set --format text"
                    )
                    return
            start, place = place, self._end_of_object(line, place)
            self._parts.append(line[start:place])
            self._size += place - start
            if not self.depth:
                yield self._first_line, _as_bytes("".join(self._parts))
                self._parts, self._size = [], 0
            elif self._size > MAX_MESSAGE_BYTES:
                yield self.abandon(
                    f"the JSON object is past the limit of {MAX_MESSAGE_BYTES:,} bytes"
                )

    def _end_of_object(self, line: str, place: int) -> int:
        for token in _BRACE_OR_STRING.finditer(line, place):
            self.depth += (token[0] == "{") - (token[0] == "}")
            if not self.depth:
                return token.end()
        return len(line)
