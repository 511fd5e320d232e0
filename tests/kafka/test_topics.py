"""Topics that refuse records, are deleted, lose records or have the wrong settings."""

import signal
import sys
import time

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from harness.processes import Broker, Deployment, free_port, wait_for
from harness.traffic import Publisher, Reader, by_conversation, calls, offline
from tests.conftest import run

ROUTES = pytest.mark.parametrize("route", [(), ("--trust-keys",)], ids=["inbox", "direct"])


@pytest.mark.parametrize("topic", ["inbox", "labels"])
def test_a_small_record_waits_behind_a_refused_one(deployment, broker, topic):
    worker = deployment.worker()
    broker.configure(getattr(deployment, topic), "max.message.bytes", 2000)
    time.sleep(0.5)
    events = [{"conversation_id": "c", "text": text} for text in ("well " * 1000, "yes")]
    publisher = Publisher(broker.config, deployment.input)
    for count, event in enumerate(events, 1):
        publisher.events([event])
        wait_for(lambda count=count: worker.metric("refused_sends_total") > count, "refusals")
    broker.configure(getattr(deployment, topic), "max.message.bytes", 1_048_588)
    assert by_conversation(Reader(broker, deployment.labels).values(2)) == offline(events)
    assert "MessageSizeTooLarge" in worker.log


@ROUTES
@pytest.mark.parametrize("worker_is", ["running", "paused", "stopped"])
def test_a_recreated_input_topic_loses_nothing(deployment, broker, worker_is, route):
    """The new records have the old ones' timestamps, and one of those lies in the future."""
    worker, events, now = deployment.worker(*route), calls(480, 20), int(time.time() * 1000)
    reader, publisher = (
        Reader(broker, deployment.labels),
        Publisher(broker.config, deployment.input),
    )
    publisher.events(events[:79], timestamp=now)
    publisher.events(events[79:80], timestamp=now + 20 * 60_000)
    labels = reader.values(80)
    if worker_is == "stopped":
        worker.stop()
    else:
        time.sleep(2.2)  # what is not committed would go with the topic
    if worker_is == "paused":
        worker.signal(signal.SIGSTOP)
        time.sleep(1)
    broker.recreate(deployment.input)
    Publisher(broker.config, deployment.input).events(events[80:], timestamp=now)
    if worker_is == "stopped":
        deployment.worker(*route)
    worker.signal(signal.SIGCONT)
    assert by_conversation(labels + reader.distinct(400)) == offline(events)


def test_a_recreated_inbox_loses_no_context(deployment, broker):
    worker, events, now = deployment.worker(), calls(200, 20), int(time.time() * 1000)
    reader, publisher = (
        Reader(broker, deployment.labels),
        Publisher(broker.config, deployment.input),
    )
    publisher.events(events[:100], timestamp=now)
    labels = reader.values(100)
    worker.stop()
    broker.delete(deployment.inbox)
    deployment.worker()
    publisher.events(events[100:], timestamp=now)
    assert by_conversation(labels + reader.values(100)) == offline(events)


@ROUTES
def test_offsets_that_are_moved_back_are_reported_and_a_new_group_labels_again(
    deployment, broker, route
):
    worker, events = deployment.worker(*route), calls(100)
    Publisher(broker.config, deployment.input).events(events)
    Reader(broker, deployment.labels).values(100)
    worker.stop()
    parts = broker.partitions(deployment.input)
    for part in parts:
        part.offset = 0
    request = ConsumerGroupTopicPartitions(deployment.name, parts)
    broker.admin.alter_consumer_group_offsets([request])[deployment.name].result()
    worker = deployment.worker(*route)
    wait_for(lambda: worker.metric('skipped_total{reason="replayed"}') == 100, "the count")
    wait_for(lambda: "--consumer-group" in worker.log, "the advice")

    again = f"{deployment.name}.again"
    deployment.worker("--consumer-group", again, "--label-topic", again, "--model", "mrda")
    assert by_conversation(Reader(broker, again).values(100)) == offline(events, model="mrda")


def test_records_that_are_deleted_unread_are_counted(deployment, broker):
    deployment.worker().stop()
    Publisher(broker.config, deployment.input).events(calls(70))
    broker.delete_records(deployment.input)
    worker = deployment.worker()
    assert worker.metric("lost_records_total") == 70
    assert "deleted before they were read" in worker.log


def test_a_worker_that_wakes_to_a_purged_inbox_does_not_go_on_from_stale_states(deployment, broker):
    worker = deployment.worker()
    worker.signal(signal.SIGSTOP)
    time.sleep(2)  # its last fetch comes back empty
    publisher = Publisher(broker.config, deployment.inbox)
    publisher.send(b"stands for what a successor labelled", "key")
    publisher.flush()
    broker.delete_records(deployment.inbox)
    worker.signal(signal.SIGCONT)
    wait_for(lambda: f"unread records of {deployment.inbox}" in worker.log, "the restart")
    events = calls(50)
    Publisher(broker.config, deployment.input).events(events)
    assert by_conversation(Reader(broker, deployment.labels).values(50)) == offline(events)


def test_the_inbox_is_purged_and_the_topics_settings_are_mended(deployment, broker):
    broker.create(deployment.input, config={"retention.ms": 3_600_000})
    deployment.worker()
    assert broker.setting(deployment.inbox, "retention.ms") == "3600000"
    Publisher(broker.config, deployment.input).events(calls(100))
    Reader(broker, deployment.labels).values(100)
    broker.configure(deployment.changelog, "cleanup.policy", "delete")
    wait_for(lambda: broker.count_records(deployment.inbox) == 0, "the purge", every=0.5)
    wait_for(lambda: broker.setting(deployment.changelog, "cleanup.policy") == "compact", "mending")
    assert broker.setting(deployment.changelog, "min.cleanable.dirty.ratio") == "0.2"


def test_a_changelog_that_comes_back_with_the_brokers_defaults_is_mended(deployment, broker):
    worker = deployment.worker()
    broker.recreate(deployment.changelog)
    wait_for(lambda: f"{deployment.changelog} was deleted" in worker.log, "the log line")
    worker.wait_until_ready()
    assert broker.setting(deployment.changelog, "cleanup.policy") == "compact"
    events = calls(50)
    Publisher(broker.config, deployment.input).events(events)
    assert by_conversation(Reader(broker, deployment.labels).values(50)) == offline(events)


def test_a_broker_that_refuses_the_tuning_still_serves(kafka_jars, tmp_path):
    """Its least compaction lag is longer than the longest that we ask for."""
    properties = "log.cleaner.min.compaction.lag.ms=21600000\n"
    with Broker(tmp_path, properties) as broker, Deployment(broker) as deployment:
        worker = deployment.worker()
        assert broker.setting(deployment.changelog, "cleanup.policy") == "compact"
        assert "without its tuning" in worker.log and "min.compaction.lag.ms" in worker.log
        Publisher(broker.config, deployment.input).events(calls(5))
        Reader(broker, deployment.labels).values(5)


def test_a_worker_that_always_fails_after_taking_its_partitions_is_unhealthy(deployment, broker):
    broken = (
        "from stream_tagger.service import http, processor; http._DEAD_AFTER_SECONDS = 6;"
        "processor.Processor.apply = None; from stream_tagger.cli import main; main()"
    )
    worker = deployment.worker(command=[sys.executable, "-c", broken])
    Publisher(broker.config, deployment.input).events([{"conversation_id": "c", "text": "secret"}])
    wait_for(lambda: worker.get("/healthz")[0] == 503, "the probe to fail", 30)
    assert 2 <= worker.metric("failed_sessions_total") <= 8
    assert "secret" not in worker.log and worker.stop() == 0
    deployment.worker()
    Reader(broker, deployment.labels).values(1)


def test_a_worker_with_no_broker_gives_up_with_one_line():
    result = run("serve", "--broker", f"127.0.0.1:{free_port()}", check=False)
    assert result.returncode == 1 and "cannot connect" in result.err.splitlines()[-1]
