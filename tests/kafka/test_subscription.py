"""The subscription on a real broker, with labels that the tests write themselves."""

import asyncio
import time

import pytest
from confluent_kafka import Consumer
from confluent_kafka.admin import NewPartitions
from msgspec.structs import replace

from harness.processes import wait_for
from harness.traffic import Publisher
from stream_tagger import Tagger
from tests.kafka.test_client import client_of, take

LABEL = Tagger().tag("where is it")


@pytest.fixture(autouse=True)
def topics(broker, deployment):
    broker.create(deployment.labels, deployment.interims, partitions=8)


@pytest.fixture(params=["unnamed", "named"])
def name(request, deployment):
    return deployment.name if request.param == "named" else None


def write(deployment, ids, partitions=8):
    publisher = Publisher(deployment.broker.config, deployment.labels)
    for number, id_ in enumerate(ids):
        publisher.send(replace(LABEL, id=str(id_)), partition=number % partitions)
    publisher.flush()


def grow(deployment):
    broker, topic = deployment.broker, deployment.labels
    broker.admin.create_partitions([NewPartitions(topic, 16)])[topic].result()
    wait_for(lambda: len(broker.partitions(topic)) == 16, "the partitions")


async def ids(labels, count):
    return sorted(int(label.id) for label in await take(labels, count))


def test_it_goes_on_after_waits_that_time_out(deployment, name):
    write(deployment, range(100, 110))

    async def main():
        async with client_of(deployment) as client:
            labels, got = await client.subscribe(name=name), []
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(labels), 0.2)
            writing = asyncio.create_task(asyncio.to_thread(write, deployment, range(50)))
            for _ in range(20_000):
                try:
                    got.append(int((await asyncio.wait_for(anext(labels), 0.001)).id))
                except TimeoutError:
                    if len(got) >= 50:
                        break
            await writing
            return sorted(got)

    assert asyncio.run(main()) == list(range(50))


def test_it_takes_up_new_partitions(deployment, name):
    write(deployment, range(200, 220))

    async def main():
        async with client_of(deployment) as client:
            labels = await client.subscribe(name=name)
            grow(deployment)
            write(deployment, range(100), partitions=16)
            return await ids(labels, 100)

    assert asyncio.run(main()) == list(range(100))


def test_a_named_one_reads_partitions_that_were_added_while_it_was_away(deployment):
    async def read(count):
        async with client_of(deployment) as client:
            return await ids(await client.subscribe(name=deployment.name), count)

    asyncio.run(read(0))
    grow(deployment)
    write(deployment, range(100), partitions=16)
    assert asyncio.run(read(100)) == list(range(100))


@pytest.mark.parametrize(("before", "partitions"), [(16, 8), (400, 8), (16, 3)])
def test_it_reads_a_topic_that_is_made_again_from_its_start(
    broker, deployment, name, before, partitions
):
    async def main():
        async with client_of(deployment) as client:
            labels = await client.subscribe(name=name)
            write(deployment, range(1000, 1000 + before))
            await take(labels, before)
            # The loop is blocked meanwhile, so the subscriber never sees the topic missing.
            broker.delete(deployment.labels)
            broker.create(deployment.labels, partitions=partitions)
            write(deployment, range(100), partitions)
            return await ids(labels, 100)

    assert asyncio.run(main()) == list(range(100))


def test_it_skips_and_counts_what_is_no_label(broker, deployment, name):
    publisher = Publisher(broker.config, deployment.labels)
    for value in (b'{"hello":1}', None, b"", b"\xff", b'{"id":' + b"[" * 9999):
        publisher.send(value, "c", partition=0)
    publisher.send(replace(LABEL, id="0"), partition=0, headers=[(b"\xff", b"")])
    publisher.send(replace(LABEL, id="1"), partition=0)
    publisher.flush()

    async def main():
        async with client_of(deployment) as client:
            labels = await client.subscribe(name=name, from_start=True)
            return await ids(labels, 2), labels.skipped

    assert asyncio.run(main()) == ([0, 1], 5)


def test_offsets_are_stored_while_a_slow_handler_works_through_a_backlog(broker, deployment):
    write(deployment, range(500))
    observer = Consumer(broker.config | {"group.id": deployment.name})

    async def main():
        async with client_of(deployment) as client:
            labels = await client.subscribe(name=deployment.name, from_start=True)
            await take(labels, 20)
            async with asyncio.timeout(10):
                while True:  # the twentieth label is still in hand
                    stored = observer.committed(broker.partitions(deployment.labels), timeout=10)
                    if sum(part.offset for part in stored) == 19:
                        return True
                    await asyncio.sleep(0.1)

    assert asyncio.run(main())
    observer.close()


def test_an_interim_after_its_final_is_dropped_but_a_new_call_s_is_not(broker, deployment):
    finals, interims = (
        Publisher(broker.config, t) for t in (deployment.labels, deployment.interims)
    )
    now = int(time.time() * 1000)

    async def main():
        async with client_of(deployment) as client:
            labels = await client.subscribe(interims=True)
            finals.send(replace(LABEL, id="0", seq=3), "c", timestamp=now)
            finals.flush()
            await take(labels, 1)
            for id_, seq, later in (("1", 3, 0), ("2", 4, 0), ("3", 0, 5000)):
                interim = replace(LABEL, id=id_, seq=seq, final=False)
                interims.send(interim, "c", timestamp=now + later)
            interims.flush()
            return await ids(labels, 2)

    assert asyncio.run(main()) == [2, 3]
