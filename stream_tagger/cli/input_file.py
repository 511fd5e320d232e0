"""The FILE of `tag` and `publish`: its messages, and a report of the lines that are refused."""

from collections.abc import Callable, Iterator
from pathlib import Path

import click

from stream_tagger.errors import BadInputError
from stream_tagger.files import FileMessage, file_format, message_format, read_messages
from stream_tagger.files.source import open_source
from stream_tagger.tagger import DEFAULT_CONVERSATION


class InputFile:
    def __init__(self, path: str, chosen_format: str | None, conversation: str | None) -> None:
        self._path = path
        self._file_format = file_format(path, chosen_format)
        self._refused = 0
        self.format = message_format(self._file_format)
        stem = DEFAULT_CONVERSATION if path == "-" else click.format_filename(Path(path).stem)
        self.conversation = conversation or stem

    def messages(self, before_waiting: Callable[[], None]) -> Iterator[tuple[int, FileMessage]]:
        with open_source(self._path, before_waiting) as stream:
            for line, found in read_messages(stream, self._file_format):
                if isinstance(found, BadInputError):
                    self.refuse(line, found)
                else:
                    yield line, found

    def refuse(self, line: int, error: BadInputError) -> None:
        self._refused += 1
        click.echo(
            f"{'stdin' if self._path == '-' else self._path}, line {line}: {error}", err=True
        )

    def fail_if_any_refused(self) -> None:
        if self._refused:
            raise click.ClickException(f"{self._refused} refused; the rest went through")
