import asyncio
import json
import subprocess
import sys

import psutil
import pytest

from harness.messages import deepgram
from harness.processes import ROOT, Deployment, free_port
from harness.traffic import Publisher, Reader
from stream_tagger import BadInputError, Tagger
from stream_tagger.client import Client
from stream_tagger.connection import Topics
from stream_tagger.errors import BrokerError
from tests.conftest import run


def client_of(deployment, **options):
    topics = Topics(deployment.input, deployment.labels, deployment.interims, deployment.dead)
    return Client(deployment.broker.address, topics=topics, **options)


async def take(labels, count):
    return [await asyncio.wait_for(anext(labels), 20) for _ in range(count)]


def test_a_named_subscriber_filters_drops_repeats_and_resumes(deployment, broker):
    deployment.worker()

    async def first_run():
        async with client_of(deployment) as client:
            labels = await client.subscribe("question", name=deployment.name + "-bot")
            for text in ("What time is it?", "It is late.", "Where is it?", "Who sent it?"):
                await client.publish(text, conversation_id="c", speaker="caller")
            with pytest.raises(BadInputError, match="conversation_id"):
                await client.publish("hello")
            return await take(labels, 2)

    async def second_run():
        async with client_of(deployment) as client:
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


def test_watch_names_the_groups():
    result = run("watch", "--group", "questions", check=False)
    assert result.returncode == 1 and "'questions'" in result.err and "backchannel" in result.err


def test_publish_sends_what_the_topic_takes_and_names_what_it_does_not(broker, deployment):
    broker.create(deployment.input, partitions=1, config={"max.message.bytes": "2000000"})
    lines = [json.dumps({"text": "hi", "other": "x" * size}) for size in (1_500_000, 2_100_000, 1)]
    result = run("publish", "-", stdin="\n".join(lines).encode(), env=deployment.env, check=False)
    assert result.returncode == 1 and "line 2" in result.err and "2,000,000" in result.err
    records = Reader(broker, deployment.input).records(2)
    assert [len(record.value()) // 100_000 for record in records] == [15, 0]


def test_a_refused_record_is_reported_and_the_client_goes_on(broker, deployment):
    broker.create(deployment.input, partitions=1, config={"max.message.bytes": "1000"})

    async def main():
        async with client_of(deployment) as client:
            await client.publish("first", conversation_id="c")
            await client.flush()
            await client.publish("x" * 2000, conversation_id="c")
            with pytest.raises(BrokerError, match="TooLarge"):
                await client.flush()
            await client.publish("second", conversation_id="c")

    asyncio.run(main())
    assert [e["text"] for e in Reader(broker, deployment.input).values(2)] == ["first", "second"]


def test_each_handle_gets_its_own_labels_on_one_consumer(deployment):
    deployment.worker()
    texts = ("Shall I book it?", "yes please", "when does it ship")
    expected = [(label.seq, label.text, label.act) for label in Tagger().tag_many(texts)]

    async def hold(client, name):
        async with client.conversation(name) as call:
            labels = [await call.tag(text) for text in texts]
        assert {label.conversation_id for label in labels} == {str(name)}
        return [(label.seq, label.text, label.act) for label in labels]

    async def main():
        async with client_of(deployment) as one, client_of(deployment) as two:
            assert await hold(one, "first") == await hold(two, "first") == expected  # it was ended
            connections = len(psutil.Process().net_connections())
            calls = await asyncio.gather(*(hold((one, two)[n % 2], n) for n in range(200)))
            assert calls == [expected] * 200
            assert len(psutil.Process().net_connections()) <= connections + 4

    asyncio.run(main())


def test_a_handle_answers_events_that_get_no_label(deployment):
    deployment.worker("--format", "vosk")

    async def main():
        async with client_of(deployment) as client, client.conversation("c") as call:
            assert await call.tag("Shall I?", context_only=True) is None
            assert await call.tag(" ") is None
            assert (await call.tag("yes", utterance_id=1)).seq == 0
            assert await call.tag("yes", utterance_id=1) is None
            with pytest.raises(BadInputError, match="truncated"):
                await call.tag_message(b"{", "deepgram")
            with pytest.raises(BadInputError, match="conversation_id"):
                await call.tag("yes", conversation_id="another")
            await call.tag_message(deepgram("thank you", speech_final=False), "deepgram")
            assert [label.text for label in await call.end()] == ["thank you"]

    asyncio.run(main())


def test_a_handle_follows_the_labels_of_a_call_that_another_process_publishes(deployment):
    deployment.worker()

    async def main():
        async with client_of(deployment) as holder, client_of(deployment) as recogniser:
            async with holder.conversation("mine") as call:
                labels = await call.labels()
                for name in ("theirs", "mine", "theirs", "mine"):
                    await recogniser.publish("hello", conversation_id=name, final=False)
                    await recogniser.publish("hello", conversation_id=name)
                got = await take(labels, 2)
            assert [label async for label in labels] == []
        return [(label.conversation_id, label.seq) for label in got]

    assert asyncio.run(main()) == [("mine", 0), ("mine", 1)]


def test_a_handle_says_when_no_worker_answers(broker, deployment):
    async def tag():
        async with client_of(deployment, timeout=2) as client:
            await client.conversation("c").tag("hello")

    with pytest.raises(BrokerError, match="stream-tagger serve"):
        asyncio.run(tag())
    broker.create(deployment.input, f"{deployment.labels}.replies")
    with pytest.raises(BrokerError, match="no worker replied"):
        asyncio.run(tag())


def test_the_example_dialogue_manager_acts_only_on_a_clear_answer(broker):
    def last_line_and_questions(*replies):
        example = [sys.executable, ROOT / "examples" / "dialogue_manager.py", broker.address]
        shown = subprocess.check_output(example, input="\n".join(replies), text=True, timeout=90)
        return shown.splitlines()[-1], shown.count("?")

    with Deployment(broker) as deployment:
        deployment.env = {"STREAM_TAGGER_BROKER": broker.address}
        deployment.worker()
        said, asked = last_line_and_questions("maybe", "yes please")
        assert "is cancelled" in said and asked == 2
        said, asked = last_line_and_questions("yes no wait", "no")
        assert "stays" in said and asked == 2
        said, asked = last_line_and_questions("I don't know", "[inaudible]", "")
        assert "changed nothing" in said and asked == 3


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
