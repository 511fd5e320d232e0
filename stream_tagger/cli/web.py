import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from stream_tagger.cli import options
from stream_tagger.cli.kafka_options import kafka_options, run
from stream_tagger.cli.options import setting
from stream_tagger.formats import RECOGNISERS
from stream_tagger.kafka.connection import Connection, Topics
from stream_tagger.tagger import DEFAULT_IDLE_SECONDS, Tagger
from stream_tagger.web.settings import Settings


@click.command()
@setting("--port", type=click.IntRange(0, 65535), default=8080, help="The port to listen on.")
@setting("--host", default="127.0.0.1", help="The address. Any but loopback needs a token.")
@setting(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Holds the token that every request must carry; or set STREAM_TAGGER_TOKEN.",
)
@setting("--no-auth", is_flag=True, help="Need no token, because something else guards the port.")
@setting(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="A name that clients reach the gateway by, besides localhost and IP addresses.",
)
@setting(
    "--allow-origin",
    multiple=True,
    metavar="URL",
    help="Another site whose pages may call the gateway, such as https://app.example.com.",
)
@setting(
    "--format",
    type=click.Choice(["json", *RECOGNISERS], case_sensitive=False),
    default="json",
    help="What clients send when they give no ?format=.",
)
@setting(
    "--max-connections", type=click.IntRange(1), default=1000, help="More are answered with 503."
)
@options.model
@options.no_split
@setting(
    "--max-conversations",
    type=click.IntRange(1),
    default=100_000,
    help="How many may be open at once, without a broker.",
)
@setting(
    "--idle-seconds",
    type=click.FloatRange(1, 1e9),
    default=DEFAULT_IDLE_SECONDS,
    metavar="SECONDS",
    help="Forget a conversation after this long without an event, without a broker.",
)
@setting(
    "--reply-seconds",
    type=click.FloatRange(0.1, 3600),
    default=30.0,
    metavar="SECONDS",
    help="How long to wait for a worker, with a broker.",
)
@kafka_options
def web(
    token_file: Path | None,
    allow_host: tuple[str, ...],
    allow_origin: tuple[str, ...],
    model: str,
    no_split: bool,
    max_conversations: int,
    idle_seconds: float,
    reply_seconds: float,
    connection: Connection,
    topics: Topics,
    **given: Any,
) -> None:
    """Serve a page, POST /v1/events and a WebSocket at /v1/stream.

    With --broker the workers label the events, with their own model. Without it, this process does.
    """
    from stream_tagger.web.server import configure_logs, serve

    token = token_file.read_text("utf-8-sig") if token_file else os.getenv("STREAM_TAGGER_TOKEN")
    settings = Settings(
        token=token and token.strip(),
        allowed_hosts=allow_host,
        allowed_origins=allow_origin,
        **given,
    )

    async def through_the_workers() -> None:
        from stream_tagger.web.brokered import connected
        from stream_tagger.web.calls import LiveCalls

        calls = LiveCalls()
        async with connected(connection, topics, calls, reply_seconds) as backend:
            await serve(settings, backend, calls)

    async def in_this_process() -> None:
        from stream_tagger.web.local import LocalBackend

        tagger = Tagger(model, split=not no_split, idle_seconds=idle_seconds)
        options.note_licence(model)
        await serve(settings, LocalBackend(tagger, idle_seconds, max_conversations), None)

    configure_logs()
    with suppress(KeyboardInterrupt):
        run(through_the_workers() if connection.broker else in_this_process())


# Unlike the other commands, this one needs no broker.
next(option for option in web.params if option.name == "broker").default = ""
