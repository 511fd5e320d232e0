"""A broker and workers, each a real process on loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

ROOT = Path(__file__).parents[1]
KAFKA_LOCAL = ROOT / "deploy" / "kafka-local"
COMMAND = (sys.executable, "-m", "stream_tagger")
QUIET = {"log_level": 0}
CLEAN_ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("STREAM_TAGGER_")}
_ports = iter(range(11000 + os.getpid() % 16 * 500, 20000))


def free_port():
    """Below the ephemeral range, so no outgoing socket takes it during a restart."""
    for port in _ports:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return port
    raise RuntimeError("no free port")


def wait_for(condition, what, seconds=60.0, every=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(every)
    return result


class Process:
    def __init__(self, command, log, env=None, cwd=ROOT):
        self.log_path = Path(log)
        with self.log_path.open("ab") as out:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdout=out,
                stderr=out,
                cwd=cwd,
                env=CLEAN_ENVIRONMENT | (env or {}),
            )

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def signal(self, number):
        self.process.send_signal(number)

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Broker:
    def __init__(self, folder, properties="", port=None, env=None):
        self._env = env
        self.folder, self.port = Path(folder), port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.config = {"bootstrap.servers": self.address, **QUIET}
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "extra.properties").write_text("log.cleaner.backoff.ms=500\n" + properties)

    def start(self):
        self.launch()
        return self.connect()

    def launch(self):
        options = [
            "--port",
            self.port,
            "--data",
            self.folder,
            "--config",
            self.folder / "extra.properties",
        ]
        self.server = Process([KAFKA_LOCAL, *options], self.folder / "broker.log", self._env)

    def connect(self):
        self.admin = AdminClient(self.config | {"reconnect.backoff.max.ms": 200})
        wait_for(self._answers, "the broker", 180)
        self._offsets = Consumer(self.config | {"group.id": "unused"})
        return self

    def _answers(self):
        assert self.server.running, self.server.log
        try:
            return self.admin.list_topics(timeout=0.5)
        except KafkaException:
            return None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self._offsets.close()
        self.server.kill()

    def topics(self):
        return self.admin.list_topics(timeout=10).topics

    def create(self, *topics, partitions=4, config=None):
        asked = [NewTopic(topic, partitions, config=config or {}) for topic in topics]
        for future in self.admin.create_topics(asked).values():
            future.result()
        wait_for(lambda: self.topics().keys() >= set(topics), "the topics")

    def delete(self, *topics):
        for future in self.admin.delete_topics(list(topics)).values():
            future.result()
        wait_for(lambda: not self.topics().keys() & set(topics), "the topics to go")

    def configure(self, topic, name, value):
        entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()

    def setting(self, topic, name):
        resource = ConfigResource("topic", topic)
        return self.admin.describe_configs([resource])[resource].result()[name].value

    def recreate(self, topic, partitions=8):
        """A client that asks for the topic meanwhile makes the broker create it first."""
        self.admin.delete_topics([topic])[topic].result()
        with suppress(KafkaException):
            self.create(topic, partitions=partitions)

    def delete_records(self, topic):
        parts = self.partitions(topic)
        for part, end in zip(parts, self.end_offsets(parts), strict=True):
            part.offset = end
        for future in self.admin.delete_records(parts).values():
            future.result()

    def count_records(self, topic):
        ranges = [
            self._offsets.get_watermark_offsets(p, timeout=10) for p in self.partitions(topic)
        ]
        return sum(end - first for first, end in ranges)

    def partitions(self, topic):
        return [TopicPartition(topic, number) for number in self.topics()[topic].partitions]

    def end_offsets(self, parts):
        return [self._offsets.get_watermark_offsets(part, timeout=10)[1] for part in parts]


class Cluster(Broker):
    """Three brokers that keep three copies of everything, and need two to take a write."""

    def __init__(self, folder):
        ports, controllers = ([free_port() for _ in range(3)] for _ in range(2))
        super().__init__(folder, port=ports[0])
        self.address = self.config["bootstrap.servers"] = ",".join(f"127.0.0.1:{p}" for p in ports)
        voters = ",".join(f"{n}@127.0.0.1:{port}" for n, port in enumerate(controllers, 1))
        self.nodes = [
            Broker(
                self.folder / f"node-{number}",
                f"node.id={number}\ncontroller.quorum.voters={voters}\n"
                f"listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}\n"
                "default.replication.factor=3\noffsets.topic.replication.factor=3\n"
                "min.insync.replicas=2\n"
                "broker.heartbeat.interval.ms=2000\nbroker.session.timeout.ms=9000\n"
                "controller.quorum.fetch.timeout.ms=4000\n",
                port,
                # Three optimising compilers would leave the workers no core.
                {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"},
            )
            for number, (port, controller) in enumerate(zip(ports, controllers, strict=True), 1)
        ]

    def start(self):
        for node in self.nodes:
            node.launch()
        self.server = self.nodes[0].server
        self.connect()
        self.wait_until_in_sync()
        return self

    def wait_until_in_sync(self):
        def in_sync():
            for node in self.nodes:
                assert node.server.running, node.server.log[-3000:]
            with suppress(KafkaException):
                found = self.admin.list_topics(timeout=2)
                parts = [part for t in found.topics.values() for part in t.partitions.values()]
                return len(found.brokers) == 3 and all(len(part.isrs) == 3 for part in parts)

        wait_for(in_sync, "every replica", 180, every=0.5)

    def __exit__(self, *_):
        self._offsets.close()
        for node in self.nodes:
            node.server.kill()


@dataclass
class Deployment:
    """Topics and a consumer group that nothing else uses, and the workers that serve them."""

    broker: Broker
    name: str = field(default_factory=lambda: "t" + uuid.uuid4().hex[:8])
    workers: list = field(default_factory=list)

    def __post_init__(self):
        self.input, self.labels, self.dead = (f"{self.name}.{t}" for t in ("in", "acts", "dead"))
        self.interims = f"{self.labels}.interim"
        self.changelog = f"{self.name}.{self.input}.changelog"
        self.inbox = f"{self.name}.{self.input}.inbox"
        self.env = {
            "STREAM_TAGGER_BROKER": self.broker.address,
            "STREAM_TAGGER_INPUT_TOPIC": self.input,
            "STREAM_TAGGER_LABEL_TOPIC": self.labels,
            "STREAM_TAGGER_DEAD_LETTER_TOPIC": self.dead,
            "STREAM_TAGGER_CONSUMER_GROUP": self.name,
        }

    def worker(self, *flags, ready=True, command=COMMAND, env=None, cwd=ROOT):
        log = self.broker.folder / f"{self.name}-{len(self.workers)}.log"
        worker = Worker([*command, "serve", *flags], log, self.env | (env or {}), cwd)
        self.workers.append(worker)
        return worker.wait_until_ready() if ready else worker

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()


class Worker(Process):
    def __init__(self, command, log, env, cwd=ROOT):
        self.port = free_port()
        super().__init__([*command, "--http-port", self.port], log, env, cwd)

    def get(self, path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=5) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def wait_until_ready(self):
        wait_for(lambda: not self.running or self.get("/readyz")[0] == 200, "readiness", 90)
        assert self.running, self.log
        return self

    def metric(self, name):
        """Sums over the metric's labels, unless `name` gives them."""
        pattern = rf"^(?:stream_tagger_)?{re.escape(name)}(?:{{.*}})? (\S+)$"
        return sum(map(float, re.findall(pattern, self.get("/metrics")[1], re.MULTILINE)))
