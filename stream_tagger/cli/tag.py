import gc
import math

import click

from stream_tagger.cli import options
from stream_tagger.cli.input_file import InputFile
from stream_tagger.cli.writers import label_writer
from stream_tagger.formats import Message
from stream_tagger.tagger import Tagger

_BATCH_MESSAGES = 2048
_BATCH_BYTES = 1_000_000


@click.command()
@options.transcript_file
@options.model
@options.no_split
@options.output
def tag(
    file: str,
    chosen_format: str | None,
    conversation: str | None,
    speaker: str | None,
    model: str,
    no_split: bool,
    output: str | None,
) -> None:
    """Label FILE (- for standard input) with no broker.

    A line that cannot be read is reported with its number, the rest is labelled, and the exit
    status is 1.
    """
    source = InputFile(file, chosen_format, conversation)
    tagger = Tagger(model, split=not no_split, format=source.format, idle_seconds=math.inf)
    write = label_writer(output)
    gc.freeze()
    lines: list[int] = []
    batch: list[tuple[Message, str, str | None]] = []
    size = 0

    def flush() -> None:
        nonlocal size
        write(tagger.process(batch, lambda index, error: source.refuse(lines[index], error)))
        lines.clear()
        batch.clear()
        size = 0

    try:
        for line, (message, payload) in source.messages(before_waiting=flush):
            lines.append(line)
            batch.append((message, source.conversation, speaker))
            size += len(payload)
            if len(batch) >= _BATCH_MESSAGES or size >= _BATCH_BYTES:
                flush()
    finally:
        flush()
    write(tagger.end(*tagger.conversations))
    if skipped := ", ".join(f"{count} {why}" for why, count in tagger.skipped.items()):
        click.echo(f"skipped: {skipped}", err=True)
    source.fail_if_any_refused()
