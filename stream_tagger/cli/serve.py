from typing import Any

import click

from stream_tagger.cli import options
from stream_tagger.cli.kafka_options import kafka_options, run
from stream_tagger.cli.options import setting
from stream_tagger.formats import FORMATS
from stream_tagger.service.logs import configure_logs
from stream_tagger.service.settings import Settings


@click.command()
@options.model
@setting(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    default=Settings.format,
    help="What the input topic holds.",
)
@setting(
    "--label-format",
    type=click.Choice(["json", "msgpack"]),
    default=Settings.label_format,
    help="How to encode labels.",
)
@setting(
    "--groups",
    default="",
    metavar="all|GROUP,...",
    show_default="none",
    help="The groups that get a topic of their own.",
)
@options.no_split
@setting("--no-text", is_flag=True, help="Keep spoken words out of labels and dead letters.")
@setting(
    "--idle-seconds",
    type=click.FloatRange(1, 1e9),
    default=Settings.idle_seconds,
    metavar="SECONDS",
    help="Forget a conversation after this long without a record.",
)
@setting(
    "--http-port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    show_default="off",
    help="Serve /healthz, /readyz and /metrics.",
)
@setting("--http-host", default="127.0.0.1", help="The address for that.")
@setting(
    "--log-level",
    type=click.Choice(["info", "warning", "error"], case_sensitive=False),
    default="info",
    help="The least serious line to log.",
)
@setting(
    "--consumer-group",
    default=Settings.consumer_group,
    help="Workers with the same one share the work.",
)
@setting(
    "--partitions",
    type=click.IntRange(1, 100_000),
    default=Settings.partitions,
    help="For the topics that are created.",
)
@setting(
    "--trust-keys",
    is_flag=True,
    help="Skip the inbox. Only if all producers put a conversation's records on one partition.",
)
@setting(
    "--partitioner",
    type=click.Choice(["murmur2", "crc32"]),
    default=Settings.partitioner,
    help="The hash that places conversations in the inbox. Change it only when no call is live.",
)
@setting(
    "--session-seconds",
    type=click.FloatRange(6, 1800),
    default=Settings.session_seconds,
    metavar="SECONDS",
    help="How long the group waits for a silent worker.",
)
@kafka_options
def serve(log_level: str, http_host: str, http_port: int | None, **given: Any) -> None:
    """Run a worker: utterances in from Kafka, labels out.

    It creates the topics that are missing. Start more workers to scale out.
    """
    from stream_tagger.service.worker import run_worker

    configure_logs(log_level)
    run(run_worker(Settings(**given), http_host, http_port))
