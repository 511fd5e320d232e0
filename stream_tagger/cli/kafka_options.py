"""The options of the commands that talk to Kafka, gathered into `connection` and `topics`."""

import asyncio
import functools
import logging
import os
import sys
from collections.abc import Callable, Coroutine
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from stream_tagger.cli.options import setting
from stream_tagger.kafka.connection import Connection, Topics

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = (
    setting(
        "--broker",
        default=Connection.broker,
        metavar="HOST:PORT",
        help="Kafka's bootstrap servers.",
    ),
    setting("--input-topic", default=Topics.utterances, help="Where utterances are published."),
    setting(
        "--label-topic",
        default=Topics.labels,
        help="Where final labels go. Group topics add .GROUP to it.",
    ),
    setting(
        "--interim-topic",
        show_default="the label topic + .interim",
        help="Where provisional labels go.",
    ),
    setting("--dead-letter-topic", default=Topics.dead_letters, help="Where refused records go."),
    setting(
        "--security-protocol",
        type=click.Choice(["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], case_sensitive=False),
        show_default="SASL_SSL with a user name, SSL with a certificate file",
        help="How to connect.",
    ),
    setting(
        "--ssl-ca-file", type=_FILE, show_default="the system's", help="The certificates to trust."
    ),
    setting("--ssl-cert-file", type=_FILE, help="Our certificate, for mutual TLS."),
    setting("--ssl-key-file", type=_FILE, help="Its private key."),
    setting(
        "--ssl-key-password-file",
        type=_FILE,
        help="Holds the key's password; or set STREAM_TAGGER_SSL_KEY_PASSWORD.",
    ),
    setting(
        "--sasl-mechanism",
        type=click.Choice(
            ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"],
            case_sensitive=False,
        ),
        default=Connection.sasl_mechanism,
        help="How to log in.",
    ),
    setting("--sasl-username", help="Who to log in as; for OAUTHBEARER, the client id."),
    setting(
        "--sasl-password-file",
        type=_FILE,
        help="Holds the password or client secret; or set STREAM_TAGGER_SASL_PASSWORD.",
    ),
    setting("--oauth-token-url", metavar="URL", help="For OAUTHBEARER: the OIDC token endpoint."),
    setting("--oauth-scope", help="The scope to ask it for."),
    setting(
        "--oauth-extensions",
        default="",
        metavar="KEY=VALUE,...",
        help="SASL extensions to send with the token.",
    ),
    setting("--aws-region", help="For AWS_MSK_IAM: the cluster's region."),
)


def kafka_options(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def gathered(
        input_topic: str,
        label_topic: str,
        interim_topic: str | None,
        dead_letter_topic: str,
        **given: Any,
    ) -> None:
        # Secrets have no flag, because other users of a machine can read a command line.
        for secret in ("ssl_key_password", "sasl_password"):
            file = given.pop(f"{secret}_file")
            given[secret] = (
                file.read_text("utf-8-sig").rstrip("\r\n")
                if file
                else os.environ.get(f"STREAM_TAGGER_{secret.upper()}")
            )
        connection = Connection(
            **{field.name: given.pop(field.name) for field in fields(Connection)}
        )
        topics = Topics(
            input_topic, label_topic, interim_topic or f"{label_topic}.interim", dead_letter_topic
        )
        command(connection=connection, topics=topics, **given)

    for option in reversed(_OPTIONS):
        gathered = option(gathered)
    return gathered


def run(main: Coroutine[Any, Any, None]) -> None:
    """The libraries' own logs are kept off the terminal; what matters is raised."""
    logging.getLogger().addHandler(logging.NullHandler())
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)
