"""One conversation has one state wherever its records land."""

import time
from zlib import crc32

import pytest
from confluent_kafka.admin import NewPartitions

from harness.traffic import Publisher, Reader, by_conversation, calls, offline


@pytest.mark.parametrize("key", [None, "tenant-1", "by speaker"])
def test_records_with_another_key_or_none(deployment, broker, key):
    deployment.worker()
    events, publisher = (
        calls(150, conversations=5),
        Publisher(broker.config, deployment.input, **{"sticky.partitioning.linger.ms": 0}),
    )
    for event in events:
        publisher.send(event, event["speaker"] if key == "by speaker" else key)
        publisher.flush()
        time.sleep(0.004)
    assert by_conversation(Reader(broker, deployment.labels).values(150)) == offline(events)


def test_one_worker_keeps_time_order_through_a_backlog_of_many_fetches(deployment, broker):
    """The bot's turns are placed by murmur2, and the caller's, which are larger, by CRC32."""
    broker.create(deployment.input, partitions=8)
    events = calls(6000, conversations=100)
    events += [{"conversation_id": f"call-{n}", "end_of_conversation": True} for n in range(100)]
    publisher = Publisher(broker.config, deployment.input)
    began = int(time.time() * 1000) - len(events)
    for number, event in enumerate(events):
        key, timestamp = event["conversation_id"].encode(), began + number
        if event.get("speaker") == "caller":
            padded = event | {"padding": "x" * 3000}
            publisher.send(padded, key, timestamp=timestamp, partition=crc32(key) % 8)
        else:
            publisher.send(event, key, timestamp=timestamp)
    publisher.flush()
    worker = deployment.worker()
    assert by_conversation(Reader(broker, deployment.labels).values(6000)) == offline(events)
    assert worker.metric("late_records_total") == 0


def test_two_partitioners_two_workers_and_a_kill(deployment, broker):
    doomed = deployment.worker("--session-seconds", 6)
    deployment.worker("--session-seconds", 6)
    events = [
        event | {"meta": number} for number, event in enumerate(calls(4000, conversations=20))
    ]
    publishers = {
        "agent": Publisher(broker.config, deployment.input),
        "caller": Publisher(broker.config, deployment.input, "consistent_random"),
    }
    for number, event in enumerate(events):
        publishers[event["speaker"]].send(event, event["conversation_id"])
        time.sleep(0.0005)
        if number == 3000:
            doomed.kill()
    for publisher in publishers.values():
        publisher.flush()

    labels = by_conversation(Reader(broker, deployment.labels).distinct(len(events)))
    applied = [events[label["meta"]] for call in labels.values() for label in call]
    assert labels == offline(applied)
    for call in labels.values():
        for speaker in publishers:
            order = [label["meta"] for label in call if label["speaker"] == speaker]
            assert order == sorted(order)


def test_trusted_keys_skip_the_inbox_and_the_route_can_be_changed(deployment, broker):
    events = calls(1500)
    worker = deployment.worker("--trust-keys")
    publisher = Publisher(broker.config, deployment.input, "consistent_random")
    reader = Reader(broker, deployment.labels)
    publisher.events(events[:500])
    labels = reader.values(500)
    assert worker.metric("forwarded_total") == broker.count_records(deployment.inbox) == 0
    assert worker.stop() == 0

    misplacing = deployment.worker(ready=False)
    assert misplacing.process.wait(30) == 1
    assert "--partitioner" in misplacing.log and deployment.changelog in misplacing.log

    worker = deployment.worker("--partitioner", "crc32")
    publisher.events(events[500:1000])
    assert worker.stop() == 0  # often with records that are forwarded and not yet labelled
    deployment.worker("--trust-keys")
    publisher.events(events[1000:])
    assert by_conversation(labels + reader.values(1000)) == offline(events)


def test_trusted_keys_are_refused_once_the_input_has_grown(deployment, broker):
    worker = deployment.worker("--trust-keys", "--partitions", 2)
    broker.admin.create_partitions([NewPartitions(deployment.input, 3)])[deployment.input].result()
    assert worker.process.wait(30) == 1
    assert "--trust-keys" in worker.log.splitlines()[-1]


def test_a_worker_with_no_partition_stands_by(deployment, broker):
    workers = [deployment.worker("--partitions", 1) for _ in range(2)]
    events, publisher = calls(40, conversations=4), Publisher(broker.config, deployment.input)
    reader = Reader(broker, deployment.labels)
    publisher.events(events[:20])
    labels = reader.values(20)
    spare, busy = sorted(workers, key=lambda worker: worker.metric("records_total"))
    assert spare.get("/readyz")[0] == 200 and busy.stop() == 0
    publisher.events(events[20:])
    assert by_conversation(labels + reader.values(20)) == offline(events)
    assert spare.metric("failed_sessions_total") == 0


def test_an_input_of_many_partitions(deployment, broker):
    broker.create(deployment.input, partitions=130)
    broker.create(deployment.inbox, partitions=2)
    deployment.worker("--partitions", 1)
    events = calls(1000, conversations=500)
    Publisher(broker.config, deployment.input).events(events)
    assert by_conversation(Reader(broker, deployment.labels).values(1000)) == offline(events)


def test_adding_partitions_keeps_every_context(deployment, broker):
    deployment.worker("--partitions", 3)
    deployment.worker()
    events, reader = calls(2000), Reader(broker, deployment.labels)
    Publisher(broker.config, deployment.input).events(events[:1000])
    labels = reader.values(1000)
    broker.admin.create_partitions([NewPartitions(deployment.input, 7)])[deployment.input].result()
    time.sleep(0.5)
    Publisher(broker.config, deployment.input).events(events[1000:])
    labels += reader.values(1000)
    assert {label["id"].split("-")[0] for label in labels} == set("0123456")
    assert by_conversation(labels) == offline(events)
