"""Expiry, the changelog, and changes of model."""

import time

import msgspec

from harness.messages import deepgram
from harness.processes import wait_for
from harness.traffic import Publisher, Reader, by_conversation, calls, comparable, offline
from stream_tagger import Tagger


def changelog(deployment):
    """Give what compaction would leave of the conversations, and how many states the log holds."""
    broker, topic = deployment.broker, deployment.changelog
    ends = dict(enumerate(broker.end_offsets(broker.partitions(topic))))
    reader, records = Reader(broker, topic), []
    while any(ends.values()):
        for record in reader.records(1):
            records.append(record)
            if record.offset() + 1 >= ends[record.partition()]:
                ends[record.partition()] = 0
    latest = {r.key(): r for r in records if not r.key().startswith(b"/")}
    return {key: r for key, r in latest.items() if r.value()}, sum(bool(r.value()) for r in records)


def say(deployment, text="yes", **fields):
    event = {"conversation_id": "c", "speaker": "caller", "text": text, **fields}
    Publisher(deployment.broker.config, deployment.input).events([event])
    return event


def test_idle_calls_are_freed_and_the_changelog_shrinks(deployment, broker):
    """Ends with recovery from a compacted log of trailing tombstones (Faust report 176)."""
    worker = deployment.worker("--idle-seconds", 2, "--partitions", 1)
    reader = Reader(broker, deployment.labels)
    Publisher(broker.config, deployment.input).events(calls(300, conversations=300))
    reader.values(300)
    assert worker.metric("live_conversations") == 300
    wait_for(lambda: worker.metric("expired_conversations_total") == 300, "expiry")
    wait_for(lambda: not changelog(deployment)[0], "tombstones")

    def shrunk():
        say(deployment, end_of_conversation=True)  # only a write rolls the active segment
        return changelog(deployment)[1] < 50

    wait_for(shrunk, "compaction", every=1)
    worker.stop()
    assert deployment.worker().metric("live_conversations") == 0


def test_expiry_goes_by_the_records_own_times(deployment, broker):
    broker.create(deployment.input)
    publisher, day_ago = (
        Publisher(broker.config, deployment.input),
        int(time.time() * 1000) - 86_400_000,
    )
    for minutes in (0, 29, 58, 89, 90):
        publisher.send({"text": "yes"}, "c", timestamp=day_ago + minutes * 60_000)
    publisher.flush()
    deployment.worker()
    assert [label["seq"] for label in Reader(broker, deployment.labels).values(5)] == [
        0,
        1,
        2,
        0,
        1,
    ]


def test_words_that_are_still_held_get_their_label_on_expiry(deployment, broker):
    deployment.worker("--format", "deepgram", "--idle-seconds", 1)
    publisher = Publisher(broker.config, deployment.input)
    publisher.send(deepgram("cancel my order", speech_final=False), "c")
    publisher.flush()
    assert Reader(broker, deployment.labels).values(1)[0]["text"] == "cancel my order"


def test_another_model_starts_fresh_but_keeps_numbering_and_repeats(deployment, broker):
    worker = deployment.worker()
    reader = Reader(broker, deployment.labels)
    say(deployment, "is it ready", utterance_id="u1")
    reader.values(1)
    worker.stop()
    worker = deployment.worker("--model", "mrda")
    say(deployment, "is it ready", utterance_id="u1")
    event = say(deployment, "yeah")
    assert comparable(reader.values(1)[0]) == comparable(Tagger("mrda").tag(event)) | {"seq": 1}
    assert worker.metric("model_changes_total") == 1


def test_a_former_owners_late_write_never_wins(deployment, broker):
    worker = deployment.worker("--partitions", 1)
    events, reader = calls(30, conversations=2), Reader(broker, deployment.labels)
    events.insert(20, {"conversation_id": "call-1", "text": "bye", "end_of_conversation": True})
    publisher = Publisher(broker.config, deployment.input)
    publisher.events(events[:10])
    labels = reader.values(10)
    worker.stop()
    stale = changelog(deployment)[0]

    worker = deployment.worker()
    publisher.events(events[10:21])
    labels += reader.values(11)
    worker.stop()
    late = Publisher(broker.config, deployment.changelog)
    for key, record in stale.items():
        late.send(record.value(), key, partition=0)
    late.flush()

    deployment.worker()
    publisher.events(events[21:])
    assert by_conversation(labels + reader.values(10)) == offline(events)
    wait_for(lambda: not changelog(deployment)[0].keys() & stale.keys(), "the stale keys to go")


def test_an_emptied_changelog_costs_only_context(deployment, broker):
    """Faust report 597."""
    worker = deployment.worker()
    reader = Reader(broker, deployment.labels)
    say(deployment, "first")
    reader.values(1)
    worker.stop()
    broker.configure(deployment.changelog, "cleanup.policy", "compact,delete")
    broker.delete_records(deployment.changelog)
    deployment.worker()
    event = say(deployment, "second")
    assert by_conversation(reader.values(1)) == offline([event])


def test_damaged_and_newer_states_are_refused_by_name(deployment, broker):
    deployment.worker("--partitions", 1).stop()
    states = Publisher(broker.config, deployment.changelog)
    states.send(b"\x92\x01\xa3bad", b"c/00000000")
    states.flush()
    worker = deployment.worker()
    assert f"{deployment.changelog} partition 0 offset" in worker.log and "damaged" in worker.log
    assert worker.metric("damaged_states_total") == 1
    say(deployment)
    Reader(broker, deployment.labels).values(1)
    worker.stop()

    states.send(msgspec.msgpack.encode([2, "from the future"]), b"d/00000000")
    states.flush()
    worker = deployment.worker(ready=False)
    assert worker.process.wait(30) == 1
    assert "state format 2" in worker.log and deployment.changelog in worker.log
