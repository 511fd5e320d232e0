"""Options that the training commands share."""

from pathlib import Path

import click

from stream_tagger.cli.options import Command, setting

corpora = setting(
    "--corpora",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path.home() / ".cache" / "stream-tagger" / "corpora",
    show_default="~/.cache/stream-tagger/corpora",
    help="The folder of corpus archives.",
)


def _pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as ACT=GROUP")
    return {act: group for act, _, group in (value.rpartition("=") for value in values)}


def own_data(command: Command) -> Command:
    groups = click.option(
        "--group",
        "groups",
        multiple=True,
        callback=_pairs,
        metavar="ACT=GROUP",
        help="Put one of your acts in a group; a `group` column does the same.",
    )
    data = click.option(
        "--data",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Your own CSV or JSON Lines table of conversation_id, speaker, text and act.",
    )
    return data(groups(command))
