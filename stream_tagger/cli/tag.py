import math

import click

from stream_tagger.cli import options
from stream_tagger.cli.input_file import InputFile, transcript_file
from stream_tagger.cli.writers import label_writer
from stream_tagger.labels import Label
from stream_tagger.tagger import Tagger


@click.command()
@transcript_file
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

    FILE holds events, a recogniser's saved messages, a table, subtitles or a meeting's transcript.
    A line that cannot be read is reported with its number, the rest is labelled, and the exit
    status is 1.
    """
    source = InputFile(file, chosen_format, conversation)
    # The file decodes its own messages, so the model can load before a pipe's first one comes.
    tagger = Tagger(model, split=not no_split, idle_seconds=math.inf)
    options.note_licence(model)
    write, labelled = label_writer(output), 0

    def take(labels: list[Label]) -> None:
        nonlocal labelled
        labelled += len(labels)
        write(labels)

    source.labels(tagger, speaker, take)
    if skipped := ", ".join(f"{count} {why}" for why, count in tagger.skipped.items()):
        click.echo(f"skipped: {skipped}", err=True)
    elif not (labelled or source.refused):
        click.echo("the input holds no speech to label", err=True)
    source.fail_if_any_refused()
