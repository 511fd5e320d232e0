"""The FILE of `tag`, `publish` and `review`: its options, its messages and what was refused."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import click

from stream_tagger.errors import BadInputError
from stream_tagger.files import FILE_FORMATS, FileMessage, Reading, file_format, read_file
from stream_tagger.files.source import Notice, ReadingStoppedError, open_source
from stream_tagger.formats import RECOGNISERS
from stream_tagger.formats.format import one_line
from stream_tagger.formats.recognised import VendorMessage
from stream_tagger.garbage import calm_garbage_collector
from stream_tagger.labels import Label
from stream_tagger.tagger import DEFAULT_CONVERSATION, Incoming, Tagger

_BATCH_MESSAGES = 2048
_BATCH_BYTES = 1_000_000

Command = TypeVar("Command", bound=Callable[..., Any])


def _name(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """An empty name is none, and bytes that are not UTF-8 cannot go into a label."""
    return click.format_filename(value) if value else None


def transcript_file(command: Command) -> Command:
    """Give a command the parameters `file`, `chosen_format`, `conversation` and `speaker`."""
    for option in (
        click.option("--speaker", callback=_name, help="The speaker of messages that name none."),
        click.option(
            "--conversation",
            callback=_name,
            show_default="the file's name",
            help="The conversation of messages that name none.",
        ),
        click.option(
            "--format",
            "chosen_format",
            type=click.Choice(FILE_FORMATS, case_sensitive=False),
            metavar="NAME",
            show_default="recognised from the file",
            help=f"What the file holds: {', '.join(FILE_FORMATS)}.",
        ),
        click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True)),
    ):
        command = option(command)
    return command


class InputFile:
    """A file that is read once. What cannot be read is reported on standard error.

    Args:
        path: The file, or `-` for standard input.
        chosen_format: One of `FILE_FORMATS`, or None to recognise the file.
        conversation: The conversation of messages that name none; by default the file's name.
    """

    def __init__(self, path: str, chosen_format: str | None, conversation: str | None) -> None:
        self._path = path
        self._chosen_format = chosen_format
        self._open_files = ExitStack()
        self._before_waiting: Callable[[], None] = lambda: None
        self._read_any = False
        self._stopped_at: int | None = None
        self.refused = 0
        stem = DEFAULT_CONVERSATION if path == "-" else click.format_filename(Path(path).stem)
        self.conversation = conversation or stem

    @cached_property
    def _reading(self) -> Reading:
        source = open_source(self._path, lambda: self._before_waiting())
        name = file_format(self._path, self._chosen_format)
        stream = self._open_files.enter_context(source)
        return read_file(stream, name, chosen=self._chosen_format is not None)

    @property
    def format(self) -> str:
        """The format of the messages. Recognising it waits for the first message of a pipe.

        Raises:
            StreamTaggerError: The file cannot be read at all, or fits several recognisers.
        """
        return self._reading.format

    def messages(
        self, before_waiting: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[int, FileMessage]]:
        """Give each message with the number of its first line.

        Args:
            before_waiting: Called whenever a pipe has nothing to read yet.

        Raises:
            StreamTaggerError: The file cannot be read at all, or fits several recognisers.
        """
        self._before_waiting = before_waiting
        with self._open_files:
            from_recogniser = self.format in RECOGNISERS
            for line, found in self._reading.found:
                if isinstance(found, FileMessage):
                    self._read_any = True
                    if from_recogniser:
                        self._report_connection_error(line, found)
                    yield line, found
                elif isinstance(found, Notice):
                    self._report(line, found.text, found.last_line)
                else:
                    self.refuse(line, found)

    def labels(
        self,
        tagger: Tagger,
        speaker: str | None,
        take: Callable[[list[Label]], object],
        saved: Callable[[FileMessage], Label | None] | None = None,
    ) -> None:
        """Label the whole file in batches, and end its conversations.

        Args:
            tagger: Labels the messages. Those that it refuses are reported by their lines.
            speaker: The speaker of messages that name none.
            take: Gets the labels in order, and at once when a pipe has nothing more to read.
            saved: Gives the label that a message already is, which is then taken as it is.

        Raises:
            StreamTaggerError: The file cannot be read at all, or fits several recognisers.
        """
        lines: list[int] = []
        batch: list[Incoming] = []
        size = 0

        def flush() -> None:
            nonlocal size
            labels = tagger.process(batch, lambda index, error: self.refuse(lines[index], error))
            lines.clear()
            batch.clear()
            size = 0
            take(labels)

        calm_garbage_collector()
        try:
            for line, found in self.messages(before_waiting=flush):
                if saved and (label := saved(found)):
                    flush()
                    take([label])
                    continue
                lines.append(line)
                batch.append(Incoming(found.message, self.conversation, speaker))
                size += len(found.payload)
                if size >= _BATCH_BYTES or len(batch) >= _BATCH_MESSAGES:
                    flush()
        finally:
            flush()
        take(tagger.end(*tagger.conversations))

    def refuse(self, line: int, error: BadInputError) -> None:
        """Report a message that was not used, and count it."""
        self.refused += 1
        if isinstance(error, ReadingStoppedError):
            self._stopped_at = line
        self._report(line, str(error))

    def fail_if_any_refused(self) -> None:
        """End the command with status 1 if anything was refused, saying what became of the rest."""
        if not self.refused:
            return
        if not self._read_any:
            rest = "nothing was read"
        elif self._stopped_at is not None:
            rest = f"reading stopped at line {self._stopped_at}"
        else:
            rest = "the rest went through"
        raise click.ClickException(f"{self.refused} refused; {rest}")

    def _report_connection_error(self, line: int, found: FileMessage) -> None:
        if isinstance(found.message, VendorMessage) and (error := found.message.connection_error):
            self._report(line, f"{self.format} reports an error: {one_line(error)}")

    def _report(self, line: int, text: str, last_line: int | None = None) -> None:
        name = "stdin" if self._path == "-" else click.format_filename(self._path)
        where = f"line {line}" if last_line is None else f"lines {line} to {last_line}"
        click.echo(f"{name}, {where}: {text}", err=True)
