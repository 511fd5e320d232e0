import asyncio
import threading

import click
import msgspec

from stream_tagger.cli.input_file import InputFile, transcript_file
from stream_tagger.cli.kafka_options import kafka_options, run
from stream_tagger.errors import BadInputError
from stream_tagger.files import FileMessage
from stream_tagger.intake import conversation_of
from stream_tagger.kafka.connection import Connection, Topics

_READ_AHEAD = 500

_Chunk = list[tuple[int, FileMessage]]


@click.command()
@transcript_file
@click.option(
    "--rate",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    show_default="all at once",
    help="Publish this many messages a second.",
)
@click.option(
    "--msgpack", is_flag=True, help="Encode events for workers that run with --format msgpack."
)
@click.option("--end", is_flag=True, help="End each conversation afterwards.")
@kafka_options
def publish(
    file: str,
    chosen_format: str | None,
    conversation: str | None,
    speaker: str | None,
    rate: float | None,
    msgpack: bool,
    end: bool,
    connection: Connection,
    topics: Topics,
) -> None:
    """Replay FILE (- for standard input) into Kafka.

    A recogniser's messages are sent as they are, for workers that run with the same --format.
    """
    from stream_tagger.kafka.client import Client

    source = InputFile(file, chosen_format, conversation)
    needed_format = "msgpack" if msgpack else source.format
    if source.format not in ("json", "msgpack") and msgpack:
        raise click.UsageError("--msgpack is for events, not for a recogniser's own messages")

    async def replay() -> None:
        loop, conversations, count = asyncio.get_running_loop(), set(), 0
        chunks: asyncio.Queue[_Chunk | Exception | None] = asyncio.Queue(2)
        async with Client(connection, topics=topics, msgpack=needed_format == "msgpack") as client:
            threading.Thread(target=_read, args=(source, chunks, loop), daemon=True).start()
            began = loop.time()
            while isinstance(chunk := await chunks.get(), list):
                for line, (message, payload) in chunk:
                    if rate:
                        await asyncio.sleep(began + count / rate - loop.time())
                    key = conversation_of(message, source.conversation)
                    try:
                        await client.publish_message(
                            msgspec.msgpack.encode(message) if msgpack else payload, key, speaker
                        )
                    except BadInputError as error:
                        source.refuse(line, error)
                        continue
                    count += 1
                    if end:
                        conversations.add(key)
            await client.flush()
            if chunk is not None:
                raise chunk
            for key in conversations:
                await client.publish({"conversation_id": key, "end_of_conversation": True})
        hint = f", for workers that run with --format {needed_format}" * (needed_format != "json")
        click.echo(f"published {count} to {topics.utterances}{hint}", err=True)

    run(replay())
    source.fail_if_any_refused()


def _read(
    source: InputFile,
    chunks: asyncio.Queue[_Chunk | Exception | None],
    loop: asyncio.AbstractEventLoop,
) -> None:
    """Read on a thread, so that waiting for a pipe does not hold back what is already queued."""
    chunk: _Chunk = []

    def hand_over() -> None:
        asyncio.run_coroutine_threadsafe(chunks.put(chunk.copy()), loop).result()
        chunk.clear()

    outcome = None
    try:
        for found in source.messages(before_waiting=hand_over):
            chunk.append(found)
            if len(chunk) >= _READ_AHEAD:
                hand_over()
    except Exception as error:
        outcome = error
    hand_over()
    asyncio.run_coroutine_threadsafe(chunks.put(outcome), loop)
