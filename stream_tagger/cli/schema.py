import click
import msgspec

from stream_tagger.events import Utterance
from stream_tagger.labels import DeadLetter, Label

_TYPES = {"event": Utterance, "label": Label, "dead-letter": DeadLetter}


@click.command()
@click.argument("kind", type=click.Choice(list(_TYPES)))
def schema(kind: str) -> None:
    """Print the JSON Schema of a message, for clients in other languages."""
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **msgspec.json.schema(_TYPES[kind]),
    }
    click.echo(msgspec.json.format(msgspec.json.encode(document)))
