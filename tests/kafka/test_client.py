import asyncio
import sys

import pytest

from stream_tagger import BadInputError
from stream_tagger.client import Client
from stream_tagger.connection import Topics
from tests.conftest import run
from tests.harness.processes import ROOT, Deployment, Process, free_port, wait_for
from tests.harness.traffic import Publisher, Reader


async def take(labels, count):
    return [await asyncio.wait_for(anext(labels), 20) for _ in range(count)]


def test_a_named_subscriber_filters_drops_repeats_and_resumes(deployment, broker):
    deployment.worker()
    topics = Topics(deployment.input, deployment.labels, deployment.interims, deployment.dead)

    async def first_run():
        async with Client(broker.address, topics=topics) as client:
            labels = await client.subscribe("question", name=deployment.name + "-bot")
            for text in ("What time is it?", "It is late.", "Where is it?", "Who sent it?"):
                await client.publish(text, conversation_id="c", speaker="caller")
            with pytest.raises(BadInputError, match="conversation_id"):
                await client.publish("hello")
            return await take(labels, 2)

    async def second_run():
        async with Client(broker.address, topics=topics) as client:
            labels = await client.subscribe("question", name=deployment.name + "-bot")
            await client.publish("Why is that?", conversation_id="c", speaker="caller")
            return await take(labels, 3)

    assert [label.seq for label in asyncio.run(first_run())] == [0, 2]
    replayed = Publisher(broker.config, deployment.labels)
    for record in Reader(broker, deployment.labels).records(4):
        replayed.send(record.value(), record.key())
    replayed.flush()
    # The label in hand when the first run ended was not yet handled.
    assert [label.seq for label in asyncio.run(second_run())] == [2, 3, 4]


def test_watch_shows_a_readable_table(deployment):
    deployment.worker()
    run("publish", "-", "--format", "text", stdin=b"Ann: where is it\x1b[2J\n", env=deployment.env)
    shown = run("watch", "--from-start", "--count", 1, "--output", "table", env=deployment.env).out
    assert "Ann" in shown and "question" in shown and "where is it" in shown and "\x1b" not in shown


def test_the_example_dialogue_manager(broker, tmp_path):
    with Deployment(broker) as deployment:
        deployment.env = {"STREAM_TAGGER_BROKER": broker.address}
        deployment.worker()
        bot = Process(
            [sys.executable, "-u", ROOT / "examples" / "dialogue_manager.py", broker.address],
            tmp_path / "bot.log",
        )
        try:
            wait_for(lambda: "listening" in bot.log, "the bot")
            said = b"caller: uh-huh\ncaller: when does it ship\ncaller: no I don't want that\n"
            run("publish", "-", "--format", "text", stdin=said, env=deployment.env)
            wait_for(lambda: bot.log.count("\n") >= 4, "its reactions")
        finally:
            bot.kill()
    assert [line.split(": ")[1] for line in bot.log.splitlines()[1:]] == [
        "talks on",
        "answers",
        "stops",
    ]


def test_an_unreachable_broker_is_one_clear_line():
    address = f"127.0.0.1:{free_port()}"
    result = run("serve", "--broker", address, check=False)
    assert result.returncode == 1
    assert (
        len(result.err.splitlines()) == 1 and f"cannot connect to Kafka at {address}" in result.err
    )


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--broker", "kafka"], "HOST:PORT"),
        (["--groups", "questions"], "'questions'"),
        (["--label-topic", "asr.utterances"], "two purposes"),
        (["--input-topic", "a b"], "not a topic name"),
        (["--sasl-username", "me"], "STREAM_TAGGER_SASL_PASSWORD"),
    ],
)
def test_a_bad_setting_is_one_clear_line(flags, named):
    result = run("serve", *flags, check=False)
    assert result.returncode == 1 and len(result.err.splitlines()) == 1 and named in result.err
