"""The `stream-tagger` command. Each subcommand is a module here, loaded only when it is used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import click

from stream_tagger.errors import StreamTaggerError

_COMMANDS = ("tag", "serve", "web", "publish", "watch", "schema", "models", "review")
_PLUGIN_GROUP = "stream_tagger.commands"
_TRAIN_EXTRA = {
    "gensim",
    "jinja2",
    "matplotlib",
    "onnx",
    "scipy",
    "simplemma",
    "sklearn",
    "torch",
    "transformers",
}


def _plugins() -> dict[str, Callable[[], click.Command]]:
    """The training commands register themselves, so that the runtime need not import them."""
    from importlib.metadata import entry_points  # slow, and `tag` has no need of it

    return {point.name: point.load for point in entry_points(group=_PLUGIN_GROUP)}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *_plugins()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _COMMANDS:
            command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        elif load := _plugins().get(cmd_name):
            command = load()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except (StreamTaggerError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            if (error.name or "").split(".")[0] not in _TRAIN_EXTRA:
                raise
            raise click.ClickException(
                f"this command needs {error.name}, from the `train` extra: "
                'run pip install ".[train]" in the clone'
            ) from None


@click.group(
    cls=_Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
)
@click.version_option(package_name="stream-tagger")
def main() -> None:
    """Label speech-recogniser output with dialogue acts, from a file or live on Kafka."""
