"""One conversation has one state wherever its records land."""

import sys
import time

import pytest
from confluent_kafka.admin import NewPartitions

from tests.harness.processes import wait_for
from tests.harness.traffic import Publisher, Reader, by_conversation, calls, offline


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


def test_a_backlog_without_keys_is_merged_by_time(deployment, broker):
    broker.create(deployment.input)
    events, publisher = calls(400, conversations=5), Publisher(broker.config, deployment.input)
    began = int(time.time() * 1000) - 1000
    for number, event in enumerate(events):
        publisher.send(event, partition=number % 4, timestamp=began + number)
    publisher.flush()
    deployment.worker()
    assert by_conversation(Reader(broker, deployment.labels).values(400)) == offline(events)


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


def test_librdkafka_producers_need_no_second_hop_once_named(deployment, broker):
    worker = deployment.worker("--partitioner", "crc32")
    events = calls(500)
    Publisher(broker.config, deployment.input, "consistent_random").events(events)
    assert by_conversation(Reader(broker, deployment.labels).values(500)) == offline(events)
    assert worker.metric("forwarded_total") == 0

    worker.stop()
    changed = deployment.worker("--partitioner", "murmur2", ready=False)
    assert changed.process.wait(30) == 1
    assert "--partitioner" in changed.log and deployment.changelog in changed.log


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


def test_a_partition_goes_direct_again_once_the_strays_stop(deployment, broker):
    soon = (
        "from stream_tagger.service import partition; partition._QUIET_MS = 500;"
        "from stream_tagger.cli import main; main()"
    )
    worker, events = deployment.worker(command=[sys.executable, "-c", soon]), calls(900, 30)
    reader = Reader(broker, deployment.labels)
    Publisher(broker.config, deployment.input, "consistent_random").events(events[:300])
    labels = reader.distinct(300)
    wait_for(lambda: worker.metric("routed_partitions") == 0, "the direct route")
    forwarded = worker.metric("forwarded_total")
    Publisher(broker.config, deployment.input).events(events[300:600])
    labels += reader.distinct(300)
    assert worker.metric("forwarded_total") == forwarded > 0
    assert worker.stop() == 0
    deployment.worker()
    Publisher(broker.config, deployment.input).events(events[600:])
    assert by_conversation(labels + reader.distinct(300)) == offline(events)
