"""The faults. Numbers in brackets are the faust-streaming/faust reports that each one covers."""

import random
import signal
import sys
import time
from collections import defaultdict
from functools import partial

from harness.processes import Deployment, wait_for
from tests.faults.load import Load
from tests.faults.sabotaged_worker import STEPS

_COMMAND = (sys.executable, "-m", "tests.faults.sabotaged_worker")
FAULTS = (
    *("kill", "clean_stop", "join_and_leave", "pause", "backlog"),
    *("refuse_labels", "refuse_states", "refuse_inbox", "refuse_labels_and_kill"),
    *("small_behind_refused", "recreate_input", "kill_broker", "pause_broker"),
    *(f"kill_after_{step}" for step in STEPS),
)


class Suite:
    """Two workers under load, with the changelog being compacted all the time.

    Unless the workers trust keys, the producers use two partitioners.
    """

    def __init__(self, broker, seed, *, trust_keys=False, session_seconds=8, rate=200, order=""):
        self.broker, self.deployment = broker, Deployment(broker)
        self.waits = defaultdict(list)
        self._rng, self._session_seconds, self._order = random.Random(seed), session_seconds, order
        self._trigger = broker.folder / f"{self.deployment.name}.kill-after"
        self._trust_keys, self._replicas_killed = trust_keys, 0
        for worker in (self._start(), self._start()):
            worker.wait_until_ready()
        broker.configure(self.deployment.changelog, "segment.ms", 1000)
        self.load = Load(self.deployment, seed, rate, two_partitioners=not trust_keys)

    def _start(self):
        env = {"KILL_AFTER": str(self._trigger), "CHECKPOINT_ORDER": self._order}
        flags = "--session-seconds", self._session_seconds, *["--trust-keys"] * self._trust_keys
        return self.deployment.worker(*flags, ready=False, command=_COMMAND, env=env)

    @property
    def _workers(self):
        return [worker for worker in self.deployment.workers if worker.running]

    def run(self, faults, patience=90):
        with self.deployment:
            for fault in faults:
                time.sleep(self._rng.uniform(0.3, 1.5))
                self.load.longest_wait = 0
                step = fault.removeprefix("kill_after_")
                (partial(self.kill_after, step) if step in STEPS else getattr(self, fault))()
                time.sleep(0.3)
                self.load.catch_up(patience)
                self.waits[fault].append(self.load.longest_wait)
                print(f"{fault}: {self.load.longest_wait:.1f} s", file=sys.stderr, flush=True)
                for worker in self._workers:
                    worker.wait_until_ready()
                assert len(self._workers) == 2, "a worker died of its own accord"
            return self.load.finish(patience)

    def kill(self):
        self._rng.choice(self._workers).kill()
        self._start()

    def kill_after(self, step):
        self._trigger.write_text(step)
        wait_for(lambda: len(self._workers) < 2, "the worker to die")
        time.sleep(0.2)
        for _ in range(2 - len(self._workers)):
            self._start()

    def clean_stop(self):
        assert self._rng.choice(self._workers).stop() == 0
        self._start().wait_until_ready()

    def join_and_leave(self):
        """[502] reprocessing after a rebalance."""
        self._start().wait_until_ready()
        time.sleep(self._rng.uniform(0, 1))
        assert self._rng.choice(self._workers).stop() == 0

    def pause(self):
        worker = self._rng.choice(self._workers)
        worker.signal(signal.SIGSTOP)
        time.sleep(self._session_seconds + 3)
        worker.signal(signal.SIGCONT)
        time.sleep(1)

    def backlog(self):
        """[596] events dropped during recovery."""
        for worker in self._workers:
            worker.kill()
        self.load.burst(15_000)
        self._start()
        self._start()

    def _refuse(self, topic, limit=100, meanwhile=lambda: None, then=lambda: None):
        """[606] a commit past an event that was never acknowledged."""
        self.broker.configure(topic, "max.message.bytes", limit)
        time.sleep(0.3)
        meanwhile()
        time.sleep(2.2)
        then()
        self.broker.configure(topic, "max.message.bytes", 1_048_588)

    def refuse_labels(self):
        self._refuse(self.deployment.labels)

    def refuse_states(self):
        self._refuse(self.deployment.changelog)

    def refuse_inbox(self):
        self._refuse(self.deployment.inbox)

    def refuse_labels_and_kill(self):
        """The labels that were waiting to be sent again die with the worker."""
        self._refuse(self.deployment.labels, then=self._rng.choice(self._workers).kill)
        self._start()

    def small_behind_refused(self):
        first_hop = self.deployment.labels if self._trust_keys else self.deployment.inbox
        self._refuse(first_hop, 4000, self.load.large_then_small)

    def recreate_input(self):
        with self.load.held(60):
            time.sleep(2.5)  # what is not committed would go with the topic
            self.broker.recreate(self.deployment.input)

    def kill_replica(self):
        """One of a `Cluster`, each in its turn."""
        node = self.broker.nodes[self._replicas_killed % len(self.broker.nodes)]
        self._replicas_killed += 1
        node.server.kill()
        time.sleep(1)
        self.load.catch_up(60)
        node.launch()
        self.broker.wait_until_in_sync()

    def kill_broker(self):
        """[523] no consumption after an outage."""
        self.broker.server.kill()
        self.broker.start()

    def pause_broker(self):
        """[173] a stall once the producer's buffer is full."""
        self.load.burst(5000)
        self.broker.server.signal(signal.SIGSTOP)
        time.sleep(4)
        self.broker.server.signal(signal.SIGCONT)
