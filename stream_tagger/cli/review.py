import csv
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from stream_tagger.cli import options
from stream_tagger.cli.input_file import InputFile, transcript_file
from stream_tagger.cli.writers import printable, spreadsheet_safe
from stream_tagger.events import Utterance
from stream_tagger.files import FileMessage
from stream_tagger.labels import Label
from stream_tagger.review import Candidate, Shortlist
from stream_tagger.tagger import Tagger

_COLUMNS = ("conversation_id", "speaker", "text", "act", "model said", "confidence", "times said")
_IS_CONTEXT = object()
_decode_label = msgspec.json.Decoder(Label).decode


@click.command()
@transcript_file
@options.model
@options.no_split
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file to write. It must not exist yet.",
)
@click.option("--count", default=50, type=click.IntRange(1), help="How many turns to choose.")
def review(
    file: str,
    chosen_format: str | None,
    conversation: str | None,
    speaker: str | None,
    model: str,
    no_split: bool,
    out: Path,
    count: int,
) -> None:
    """Choose the turns of FILE that are most worth checking, and write them as a table.

    FILE is a transcript, or labels saved as JSON Lines by `tag` or `watch`. Mend the `act` column
    where it is wrong, and give the table to `train --from MODEL --data`.
    """
    if out.exists():
        raise click.UsageError(f"{out} exists, and may hold your corrections: give another --out")
    source = InputFile(file, chosen_format, conversation)
    options.note_licence(model)
    tagger = Tagger(model, split=not no_split, format=source.format, idle_seconds=math.inf)
    shortlist = Shortlist()

    def take(labels: list[Label]) -> None:
        for label in labels:
            shortlist.add(label, is_context=label.meta is _IS_CONTEXT)

    source.labels(tagger, speaker, take, _saved_label)
    if not (chosen := shortlist.best(count)):
        raise click.ClickException(f"{file} has no finals with text to review")
    # Excel takes a file for UTF-8 only if it starts with the byte-order mark.
    with out.open("w", newline="", encoding="utf-8-sig") as table:
        writer = csv.writer(table)
        writer.writerow(_COLUMNS)
        for number, candidate in enumerate(chosen, 1):
            writer.writerows(map(spreadsheet_safe, row) for row in _rows(number, candidate))
    click.echo(
        f"wrote {len(chosen)} turns to {out}. Mend the `act` column, then run: "
        f"stream-tagger train --from {model} --data {out} --out my-model",
        err=True,
    )
    source.fail_if_any_refused()


def _saved_label(found: FileMessage) -> Label | None:
    """Give a saved label as it is. Mark the bot's own turns, so that they are labelled too."""
    message = found.message
    if not isinstance(message, Utterance):
        return None
    if b'"segments"' in found.payload:
        with suppress(ValueError):
            return _decode_label(found.payload)
    if message.context_only:
        message.context_only, message.meta = False, _IS_CONTEXT
    return None


def _rows(number: int, candidate: Candidate) -> Iterator[list[object]]:
    """Each excerpt is a conversation of its own. Its context rows have no act."""
    label = candidate.label
    excerpt = printable(f"{label.conversation_id} #{number}")

    def speaker(of: Label) -> str:
        return "" if of.speaker is None else printable(of.speaker)

    for earlier in candidate.context:
        yield [excerpt, speaker(earlier), printable(earlier.text), "", "", "", ""]
    for segment in label.segments:
        text = printable((label.text or "")[slice(*segment.span)])
        said, sureness = f"{segment.name} ({segment.group})", f"{segment.group_confidence:.0%}"
        yield [excerpt, speaker(label), text, segment.act, said, sureness, candidate.times]
