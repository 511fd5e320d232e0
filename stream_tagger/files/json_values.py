"""Cutting a file into JSON objects: one to a line, pretty-printed in a row, or in arrays.

Streaming JSON libraries stop at the first damaged value and give neither line numbers nor an
object's own bytes, so the ends of objects are found here. Parsing is left to the format.
"""

import re
from collections.abc import Iterator
from typing import TextIO

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import MAX_MESSAGE_BYTES
from stream_tagger.files.source import Found, numbered_lines

_NEXT_BRACKET = re.compile(r'(?:[^"{}\[\]]++|"(?:[^"\\]++|\\.)*+"?)*+([{}\[\]])')
# A saved stream of server-sent events has these field names.
_BETWEEN_OBJECTS = re.compile(r"(?:data:(?: \[DONE\])?|event: [\w.]+$)?[\s,\[\]\ufeff]*")
_POSTED_FORM = re.compile(r"(?:\w+=[^&\s]*+&)*?TranscriptionEvent=")
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


def payloads(text: TextIO) -> Iterator[Found[bytes]]:
    """Give the bytes of each top-level object. A damaged one costs only its own lines."""
    scanner = _Scanner()
    for number, line in numbered_lines(text):
        if not isinstance(line, str):
            yield from scanner.abandon()
            yield number, line
            continue
        if line[0] == "{" and not scanner.open_brackets:
            payload = line.encode("utf-8", "surrogateescape")
            try:
                _check_syntax(payload)
            except (ValueError, RecursionError):
                pass
            else:
                scanner.one_to_a_line = scanner.found_any = True
                yield number, payload
                continue
        yield from scanner.scan(number, line)
    yield from scanner.abandon()


class _Scanner:
    def __init__(self) -> None:
        self.open_brackets: list[str] = []
        self.one_to_a_line = False
        self.found_any = False
        self._parts: list[str] = []
        self._size = 0
        self._first_line = self._last_line = 0
        self._indent = 0
        self._last_mark = ""

    def scan(self, number: int, line: str) -> Iterator[Found[bytes]]:
        content = line.lstrip()
        indent = len(line) - len(content)
        if content[:1] == "{" and indent <= self._indent and not self._expects_an_object():
            yield from self.abandon()
        place = 0
        while place < len(line) and content:
            if not self.open_brackets:
                place = between.end() if (between := _BETWEEN_OBJECTS.match(line, place)) else place
                if place == len(line):
                    return
                if line[place] != "{":
                    yield number, self._other_than_an_object(line)
                    return
                self._first_line, self._indent, self.found_any = number, indent, True
            start, place = place, self._end_of_object(line, place)
            self._last_line = number
            self._keep(line[start:place])
            if self.open_brackets:
                self._last_mark = content.rstrip()[-1]
            else:
                yield self._finish()

    def abandon(self) -> Iterator[Found[bytes]]:
        if self.open_brackets:
            reason = "the JSON object is not closed"
            if self._last_line > self._first_line:
                reason += f"; nothing was read from here to line {self._last_line}"
            self.open_brackets, self._parts, self._size = [], [], 0
            yield self._first_line, BadInputError(reason, "malformed")

    def _expects_an_object(self) -> bool:
        """Whether a brace at the margin may lie inside the open object, as without indentation."""
        if not self.open_brackets or (self.one_to_a_line and self._first_line == self._last_line):
            return False
        if self.open_brackets[-1] == "[":
            return self._last_mark in ("[", ",")
        return self._last_mark == ":" and bool(self._parts) and self._parts[0].strip() == "{"

    def _end_of_object(self, line: str, place: int) -> int:
        brackets = self.open_brackets
        while found := _NEXT_BRACKET.match(line, place):
            place, bracket = found.end(), found[1]
            if bracket in "{[":
                brackets.append(bracket)
            elif bracket == "}":
                while brackets.pop() != "{":
                    pass
                if not brackets:
                    return place
            elif brackets[-1] == "[":
                brackets.pop()
        return len(line)

    def _keep(self, part: str) -> None:
        """An object that is past the limit is followed to its end, but not kept."""
        self._size += len(part)
        if self._size <= MAX_MESSAGE_BYTES:
            self._parts.append(part)

    def _finish(self) -> Found[bytes]:
        parts, size, self._parts, self._size = self._parts, self._size, [], 0
        self.one_to_a_line = self._first_line == self._last_line
        if size > MAX_MESSAGE_BYTES:
            reason = f"the JSON object is past the limit of {MAX_MESSAGE_BYTES:,} bytes"
            return self._first_line, BadInputError(reason, "too_large")
        return self._first_line, "".join(parts).encode("utf-8", "surrogateescape")

    def _other_than_an_object(self, line: str) -> bytes | BadInputError:
        if _POSTED_FORM.match(line):
            self.found_any = True
            return line.encode("utf-8", "surrogateescape")
        is_prose = not self.found_any and line.lstrip()[:1].isalpha()
        advice = "; for plain lines of speech, set --format text" if is_prose else ""
        return BadInputError(f"not a JSON object{advice}", "malformed")
