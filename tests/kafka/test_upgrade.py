"""Going on with the live calls of release 0.1, against that release's own worker."""

import os
import sys
import time

import pytest

from harness.processes import wait_for
from harness.traffic import Publisher, Reader, by_conversation, calls, offline
from stream_tagger.engine import Engine

# It dies between storing its states and committing, which leaves the states ahead of the offsets.
DYING = """
import os, pathlib
from stream_tagger.cli import main
from stream_tagger.service.checkpoint import Checkpoint
commit = Checkpoint.commit_offsets
async def dying(self):
    has_states = any(changes.states for _, _, changes in self.changes)
    if has_states and pathlib.Path(os.environ["KILL_AFTER"]).exists():
        os._exit(9)
    await commit(self)
Checkpoint.commit_offsets = dying
main()
"""


def known_calls(count, model):
    """Leave out text with no known word, which only the old release judges."""
    reader = Engine(model).model
    events = calls(count + count // 4, conversations=50)
    readings = reader.read([event["text"] for event in events])
    return [e for e, reading in zip(events, readings, strict=True) if reading.known_words][:count]


def decisions(calls_by_id):
    """What both releases put in a label. A wrong context shows in the confidence."""
    return {
        name: [
            (label["seq"], label["text"], act["act"], pytest.approx(act["confidence"], abs=2e-4))
            for label in call
            for act in label["segments"]
        ]
        for name, call in calls_by_id.items()
    }


@pytest.mark.parametrize(
    ("partitioner", "ending", "route"),
    [
        ("consistent_random", "stop", ()),
        ("consistent_random", "kill", ()),
        ("murmur2_random", "kill", ()),
        ("murmur2_random", "kill", ("--trust-keys",)),
    ],
)
def test_every_live_call_goes_on(
    deployment, broker, released, tmp_path, partitioner, ending, route
):
    model = released / "stream_tagger" / "models" / "swda"
    flags, trigger = ("--model", model, "--session-seconds", 6), tmp_path / "kill"
    old = deployment.worker(
        *flags,
        command=[sys.executable, "-c", DYING],
        cwd=released,
        env={"KILL_AFTER": os.fspath(trigger)},
    )
    events = [event | {"utterance_id": n} for n, event in enumerate(known_calls(3000, model))]
    events += events[:100]  # repeats of finals that only the old worker has seen
    publisher = Publisher(broker.config, deployment.input, partitioner)
    publisher.events(events[:1000])
    Reader(broker, deployment.labels).distinct(1000)
    if ending == "kill":
        time.sleep(2.2)
        trigger.touch()
    publisher.events(events[1000:2000])
    assert (old.process.wait(30) if ending == "kill" else old.stop()) in (0, 9)
    publisher.events(events[2000:])

    new = deployment.worker(*flags, *route)
    reader, labels = Reader(broker, deployment.labels), {}
    wait_for(lambda: new.metric('skipped_total{reason="repeat"}') == 100, "the repeats")
    assert new.stop() == 0
    for label in reader.values(broker.count_records(deployment.labels)):
        labels.setdefault(label["id"], label)
    assert decisions(by_conversation(labels.values())) == decisions(offline(events, model=model))
    assert broker.count_records(deployment.dead) == 0


def test_unread_inbox_records_are_labelled(deployment, broker, released):
    """The old worker forwards them, and is stopped before it can read them back."""
    model = released / "stream_tagger" / "models" / "swda"
    deaf = (
        "from stream_tagger.service.session import Session\n"
        "async def never(self): pass\n"
        "Session._apply_inboxes = never\n"
        "from stream_tagger.cli import main; main()"
    )
    old = deployment.worker(command=[sys.executable, "-c", deaf], cwd=released)
    events = known_calls(600, model)
    publisher = Publisher(broker.config, deployment.input)
    for event in events[:300]:
        publisher.send(event, "one key for all")
    publisher.flush()
    wait_for(lambda: old.metric("forwarded_total") == 300, "the forwarding")
    assert old.stop() == 0 and broker.count_records(deployment.labels) == 0
    publisher.events(events[300:])
    deployment.worker("--model", model)
    labels = Reader(broker, deployment.labels).values(600)
    assert decisions(by_conversation(labels)) == decisions(offline(events, model=model))


def test_old_and_new_workers_refuse_each_other_by_name(deployment, broker, released):
    old = deployment.worker(cwd=released)
    new = deployment.worker("--session-seconds", 6, ready=False)
    assert new.process.wait(60) == 1
    assert "earlier release" in new.log.splitlines()[-1]
    old.stop()
    deployment.worker().stop()
    old = deployment.worker(cwd=released, ready=False)
    assert old.process.wait(60) == 1
    assert "upgrade stream-tagger" in old.log
