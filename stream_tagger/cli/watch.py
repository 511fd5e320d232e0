import logging
from contextlib import suppress

import click

from stream_tagger.bundle import read_bundle
from stream_tagger.cli import options
from stream_tagger.cli.kafka_options import kafka_options, run
from stream_tagger.cli.writers import label_writer
from stream_tagger.groups import GROUPS
from stream_tagger.kafka.connection import Connection, Topics


@click.command()
@click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="GROUP",
    help="Show only labels with a segment of this group.",
)
@click.option("--conversation", help="Show only this conversation.")
@click.option("--interims", is_flag=True, help="Show provisional labels too.")
@click.option("--from-start", is_flag=True, help="Begin with the oldest label that Kafka holds.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many labels.")
@options.output
@options.setting(
    "--model", metavar="DIR", help="The workers' model, if --group names a group of its own."
)
@kafka_options
def watch(
    groups: tuple[str, ...],
    conversation: str | None,
    interims: bool,
    from_start: bool,
    count: int | None,
    output: str | None,
    model: str | None,
    connection: Connection,
    topics: Topics,
) -> None:
    """Follow the labels live, until Ctrl-C."""
    from stream_tagger.kafka.client import Client

    _check_groups(groups, model)
    # The subscription reports the records that it skips.
    logging.getLogger("stream_tagger").addHandler(logging.StreamHandler())

    async def follow() -> None:
        async with Client(connection, topics=topics) as client:
            labels = await client.subscribe(*groups, from_start=from_start, interims=interims)
            click.echo(f"watching {topics.labels}", err=True)
            write, shown = label_writer(output), 0
            async for label in labels:
                if conversation in (None, label.conversation_id):
                    write([label])
                    shown += 1
                    if shown == count:
                        return

    with suppress(KeyboardInterrupt):
        run(follow())


def _check_groups(groups: tuple[str, ...], model: str | None) -> None:
    known = list(GROUPS)
    if model and not set(groups) <= set(known):
        known += sorted({tag.group for tag in read_bundle(model).metadata.tags} - set(known))
    if unknown := [group for group in groups if group not in known]:
        raise click.ClickException(
            f"no group is called {unknown[0]!r}: choose from {', '.join(known)}; "
            "for a group of your own model, add --model DIR"
        )
