"""Steady traffic during faults, and the check of every label against an offline run."""

import json
import random
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

from harness.traffic import Publisher, Reader, comparable, turns
from stream_tagger import Tagger

_OPEN_CALLS = 200


@dataclass
class Verdict:
    events: int
    labels: int
    lost: int
    wrong: int
    out_of_order: int
    repeats: int
    changed_repeats: int

    @property
    def kept_the_promise(self):
        return not (self.lost or self.wrong or self.out_of_order or self.changed_repeats)


class Load:
    """Calls with interims, repeated finals, the bot's turns, ends, and ids that are used again.

    With `two_partitioners`, a third of the calls are placed by librdkafka's own.
    """

    def __init__(self, deployment, seed, rate, two_partitioners):
        self._rng, self._rate, self._script = random.Random(seed), rate, turns(20_000, seed)
        self._deployment, self._two_partitioners = deployment, two_partitioners
        self._connect()
        self._reader = Reader(deployment.broker, deployment.labels, deployment.interims)
        self._tagger = Tagger(idle_seconds=float("inf"))
        self._calls = [f"call-{number}" for number in range(_OPEN_CALLS)]
        self._lock, self._gate = threading.Lock(), threading.Lock()
        self._expected, self._sent_at, self._first, self._waiting = {}, [], {}, set()
        self._latest = {}
        self._repeats = self._changed = self._out_of_order = 0
        self.longest_wait = 0.0
        self._publishing = self._reading = True
        self._threads = [
            threading.Thread(target=run, daemon=True) for run in (self._publish, self._read)
        ]
        for thread in self._threads:
            thread.start()

    def _connect(self):
        where = self._deployment.broker.config, self._deployment.input
        java = Publisher(*where)
        other = Publisher(*where, "consistent_random") if self._two_partitioners else java
        self._publishers = java, java, other

    @contextmanager
    def held(self, seconds):
        """Publish nothing for a while, once all is labelled, and then with new producers."""
        with self._gate:
            self.catch_up(seconds)
            yield
            self._connect()

    def large_then_small(self):
        with self._lock:
            slot, large = self._next_event()
            large |= {"text": "well " * 1000}
            self._send([(slot, large), self._next_event(slot)])

    def burst(self, count):
        with self._lock:
            self._send([self._next_event() for _ in range(count)])

    def _send(self, chosen):
        for label in self._tagger.tag_many(event for _, event in chosen):
            self._expected[label.meta] = comparable(label)
            self._waiting.add(label.meta)
        for slot, event in chosen:
            self._publishers[slot % 3].send(event, event["conversation_id"])

    def _next_event(self, slot=None):
        rng, number = self._rng, len(self._sent_at)
        self._sent_at.append(time.monotonic())
        slot = rng.randrange(_OPEN_CALLS) if slot is None else slot
        speaker, text = rng.choice(self._script)
        event = {
            "conversation_id": self._calls[slot],
            "speaker": speaker,
            "text": text,
            "meta": number,
        }
        chance = rng.random()
        if chance < 0.15:
            event["final"] = False
        elif chance < 0.2:
            event["context_only"] = True
        elif chance < 0.4:
            event["utterance_id"] = rng.randrange(12)
        elif chance < 0.44:
            event["end_of_conversation"] = True
            if rng.random() < 0.5:
                self._calls[slot] = f"call-{slot}-{number}"
        return slot, event

    def _publish(self):
        while self._publishing:
            with self._gate:
                self.burst(self._rate // 10)
            time.sleep(0.1)

    def _read(self):
        while self._reading:
            records = self._reader.poll()
            with self._lock:
                for record in records:
                    self._receive(json.loads(record.value()))

    def _receive(self, label):
        number = label["meta"]
        if number in self._first:
            self._repeats += 1
            self._changed += self._first[number] != label
            return
        self._first[number] = label
        self._waiting.discard(number)
        self.longest_wait = max(self.longest_wait, time.monotonic() - self._sent_at[number])
        stream = label["conversation_id"], label["final"]
        self._out_of_order += number < self._latest.get(stream, -1)
        self._latest[stream] = number

    def catch_up(self, seconds):
        """Wait for the labels of all that is published so far; False if some never come."""
        with self._lock:
            awaited = set(self._waiting)
        deadline = time.monotonic() + seconds
        while awaited and time.monotonic() < deadline:
            time.sleep(0.05)
            with self._lock:
                awaited &= self._waiting
        return not awaited

    def finish(self, seconds):
        self._publishing = False
        self._threads[0].join()
        for publisher in self._publishers:
            publisher.flush()
        self.catch_up(seconds)
        self._reading = False
        self._threads[1].join()
        wrong = sum(comparable(label) != self._expected.get(n) for n, label in self._first.items())
        wrong += len(self._first) - len({label["id"] for label in self._first.values()})
        counts = len(self._waiting), wrong, self._out_of_order, self._repeats, self._changed
        return Verdict(len(self._sent_at), len(self._expected), *counts)
