"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from stream_tagger.bundle import DEFAULT_MODEL, locate, read_metadata

Command = TypeVar("Command", bound=Callable[..., Any])


def setting(flag: str, **details: Any) -> Callable[[Command], Command]:
    """An option that a `STREAM_TAGGER_*` variable can set too."""
    variable = "STREAM_TAGGER_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, **details)


model = setting(
    "--model", default=DEFAULT_MODEL, metavar="NAME|DIR", help="A bundled model or a bundle folder."
)
no_split = setting("--no-split", is_flag=True, help="Take each event as one act.")
output = click.option(
    "--output",
    type=click.Choice(["jsonl", "csv", "table"]),
    show_default="a table on a terminal, otherwise jsonl",
    help="How to write the labels.",
)


def note_licence(model: str) -> None:
    """Say so, on standard error, if the model may not be used commercially."""
    metadata = read_metadata(locate(model))
    if metadata.non_commercial:
        click.echo(f"note: the {metadata.name} model is not for commercial use", err=True)
