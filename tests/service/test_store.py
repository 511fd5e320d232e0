"""The store, the checkpoint and the processor, with no broker."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from harness.traffic import by_conversation, offline
from stream_tagger.service import partition
from stream_tagger.service.checkpoint import Checkpoint
from stream_tagger.service.partition import Partition
from stream_tagger.service.runtime import Runtime
from stream_tagger.service.settings import Settings
from stream_tagger.state import State
from tests.service.rig import STEPS, Lists, Owner, Rig

TEXTS = ("yeah", "When does it ship?", "no not that one", "I ordered it last week.", "okay")


@pytest.fixture(scope="module")
def runtime():
    return Runtime(Settings())


@pytest.fixture
def rig(runtime):
    return Rig(runtime)


def seqs(rig):
    return [label["seq"] for label in rig.labels()]


@pytest.mark.parametrize("seed", range(25))
def test_labels_equal_an_undisturbed_run(rig, seed, monkeypatch):
    """Through records forwarded twice, crashes inside checkpoints, late writers and compaction."""
    monkeypatch.setattr(partition, "REMEMBERED_ENDS", 1)
    rng, events, forwarded, paused = random.Random(seed), [], [[], []], None
    for _ in range(60):
        source = rng.randrange(2)
        for _ in range(rng.randrange(4)):
            event = {"conversation_id": f"{source}-{rng.randrange(3)}", "text": rng.choice(TEXTS)}
            events.append(event | {"end_of_conversation": rng.random() < 0.2})
            forwarded[source].append(rig.record(events[-1], partition=source))
        rig.inbox.append(forwarded[source][-rng.randrange(3, 12) :])
        rig.worker.read(rng.randrange(4))
        fault = rng.randrange(8)
        if fault == 0:
            rig.worker.checkpoint(STEPS[: rng.randrange(len(STEPS))])
            rig.worker = Owner(rig)
        elif fault == 1:
            rig.worker.read()
            paused, rig.worker = rig.worker, Owner(rig)
        elif fault == 2 and paused:
            paused.checkpoint(STEPS[:2])  # its commit is refused
            paused = None
        elif fault == 3:
            rig.compact()
        elif fault < 6:
            rig.worker.checkpoint()
    assert by_conversation(rig.labels()) == offline(events)


def test_a_checkpoint_stores_and_commits_nothing_until_the_labels_are_delivered():
    kafka, commits, store = Lists(1000), [], partition.Partition(0)

    async def commit():
        commits.append(len(kafka.records["changelog"]))

    async def run():
        labels = asyncio.get_running_loop().create_future()
        changes = [store.take_changes((1, -1))]
        writing = asyncio.create_task(
            Checkpoint([labels], kafka, "changelog", changes, commit).run()
        )
        await asyncio.sleep(0.01)
        assert not commits and not kafka.records["changelog"]
        labels.set_result(None)
        await writing

    asyncio.run(run())
    assert commits == [1]


def test_a_record_that_the_engine_fails_on_is_a_dead_letter_and_changes_nothing(rig, monkeypatch):
    label = rig.runtime.engine.label

    def failing(entries):
        labels = label(entries)
        if any(entry.event.text == "poison" for entry in entries):
            raise RuntimeError("poison")
        return labels

    monkeypatch.setattr(rig.runtime.engine, "label", failing)
    for text in (*TEXTS[:2], "poison", *TEXTS[2:]):
        rig.say(text)
    assert by_conversation(rig.labels()) == offline(
        {"conversation_id": "c", "text": t} for t in TEXTS
    )
    [letter] = rig.values("dialogue.dead-letters")
    assert (letter["kind"], letter["offset"]) == ("internal", 2) and "poison" not in letter[
        "reason"
    ]


def test_a_record_whose_label_is_too_large_can_be_sent_again_shorter(runtime):
    rig = Rig(runtime, max_bytes=2000)
    rig.say("Yes. " * 500, utterance_id="u1")
    rig.say("Yes.", utterance_id="u1")
    assert by_conversation(rig.labels()) == offline(
        [{"conversation_id": "c", "text": "Yes.", "utterance_id": "u1"}]
    )


@pytest.mark.parametrize("restart", [False, True])
def test_a_final_that_ends_its_call_counts_once_and_the_id_can_be_used_again(rig, restart):
    for text in ("bye", "bye", "hello"):
        rig.say(text, utterance_id="u1", end_of_conversation=True)
        if restart:
            rig.worker.read()
            rig.worker.checkpoint()
            rig.worker = Owner(rig)
    assert [(label["text"], label["seq"]) for label in rig.labels()] == [("bye", 0), ("hello", 0)]


def test_a_final_that_the_end_overtook_goes_on_counting_however_it_is_batched(runtime):
    runs, late = [], runtime.metrics.late
    for batch in (1, 4):
        rig = Rig(runtime)
        rig.say("hello", minutes=0)
        rig.say("bye", minutes=2, end_of_conversation=True)
        rig.say("yeah", minutes=1, partition=1)
        rig.say("hello again", minutes=3, partition=1)
        for _ in range(4):
            rig.worker.read(batch)
        runs.append(rig.labels())
    assert [label["seq"] for label in runs[0]] == [0, 1, 2, 0] and runs[0] == runs[1]
    assert runtime.metrics.late == late + 2


@pytest.mark.parametrize("skew", [-45, 45])
def test_a_call_keeps_its_context_when_one_speakers_clock_is_off(rig, skew):
    for minute in range(3):
        rig.say(speaker="caller", minutes=minute + skew)
        rig.say(speaker="bot", minutes=minute)
    rig.say(speaker="bot", minutes=120)
    assert seqs(rig) == [0, 1, 2, 3, 4, 5, 0]


def test_live_calls_expire_by_the_time_that_passes_whatever_their_timestamps(rig):
    store, idle_ms = rig.worker.partition, rig.runtime.settings.idle_ms

    def wait(seconds):
        for _ in range(seconds):
            rig.worker.processor.expire(store, store.tick(1, False, idle_ms))

    wait(1)
    rig.say(conversation_id="slow clock", minutes=-45)
    rig.say(conversation_id="right clock")
    rig.worker.read()
    wait(29 * 60)
    assert len(store.live) == 2
    wait(3 * 60)
    rig.worker.checkpoint()
    assert not store.live and not Owner(rig).partition.live


def test_a_backlog_frees_calls_by_its_own_timestamps(rig):
    store = rig.worker.partition
    for hour in range(3):
        rig.say(conversation_id=f"call-{hour}", minutes=60 * hour)
    rig.worker.read(2)
    rig.worker.read()
    for _ in range(62):
        rig.worker.processor.expire(store, store.tick(1, True, rig.runtime.settings.idle_ms))
    assert list(store.live) == ["call-2"]


def test_a_large_checkpoint_needs_few_turns_of_the_loop():
    """In a backlog it gets a few for each batch, and has to keep up with the batches' changes."""
    states, written = Partition(0), []
    for number in range(60_000):
        states.put(str(number), State())

    async def nothing():
        pass

    outbox = SimpleNamespace(add=lambda *r: written.append(r), keep_up=nothing, in_flight=list)
    checkpoint = Checkpoint([], outbox, "changelog", [states.take_changes((0, -1))], nothing)
    turns = sum(1 for _ in checkpoint.run().__await__())
    assert len(written) > 60_000 and turns < 40
