import csv
import math
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from stream_tagger.cli import options
from stream_tagger.cli.input_file import InputFile, transcript_file
from stream_tagger.cli.writers import printable, spreadsheet_safe
from stream_tagger.events import Utterance
from stream_tagger.labels import Label
from stream_tagger.review import Candidate, Shortlist
from stream_tagger.tagger import Incoming, Tagger

_COLUMNS = ("conversation_id", "speaker", "text", "act", "model said", "confidence", "times said")
_BATCH_MESSAGES = 2048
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
    for label in _labels(source, tagger, speaker):
        shortlist.add(label, is_context=label.meta is _IS_CONTEXT)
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


def _labels(source: InputFile, tagger: Tagger, speaker: str | None) -> Iterator[Label]:
    """Give saved labels as they are, and label all else, the bot's own turns too."""
    lines: list[int] = []
    batch: list[Incoming] = []

    def labelled() -> list[Label]:
        labels = tagger.process(batch, lambda index, error: source.refuse(lines[index], error))
        lines.clear()
        batch.clear()
        return labels

    for line, (message, payload) in source.messages():
        if isinstance(message, Utterance):
            if saved := b'"segments"' in payload and _saved_label(payload):
                yield from (*labelled(), saved)
                continue
            if message.context_only:
                message.context_only, message.meta = False, _IS_CONTEXT
        lines.append(line)
        batch.append(Incoming(message, source.conversation, speaker))
        if len(batch) >= _BATCH_MESSAGES:
            yield from labelled()
    yield from labelled() + tagger.end(*tagger.conversations)


def _saved_label(payload: bytes) -> Label | None:
    try:
        return _decode_label(payload)
    except ValueError:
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
