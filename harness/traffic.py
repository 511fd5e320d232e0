"""Invented calls, and confluent-kafka as an independent client for them."""

import json
import random
import time
from itertools import groupby

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer

from stream_tagger import Tagger
from stream_tagger_training.corpora.corpus import bare
from stream_tagger_training.service_calls import service_calls


def turns(count, seed=0):
    """Give (speaker, text) pairs in a natural order; half of the calls have no punctuation."""
    found = []
    for number, call in enumerate(service_calls(count // 3 + 5, seed + 1000)):
        for speaker, rows in groupby(call.rows, lambda row: row.speaker):
            text = " ".join(row.text for row in rows)
            found.append((speaker, bare(text) if number % 2 else text))
    return found[:count]


def calls(count, conversations=100, seed=0, prefix="call"):
    """Give `count` events, with the conversations interleaved at random."""
    rng, script = random.Random(seed), turns(min(count, 50_000), seed)
    places = [rng.randrange(len(script)) for _ in range(conversations)]
    events = []
    for number in range(count):
        call = number if number < conversations else rng.randrange(conversations)
        places[call] += 1
        speaker, text = script[places[call] % len(script)]
        events.append({"conversation_id": f"{prefix}-{call}", "speaker": speaker, "text": text})
    return events


def comparable(label):
    """A label as plain JSON values, less the id, which names its place in Kafka or in a file."""
    plain = label if isinstance(label, dict) else json.loads(msgspec.json.encode(label))
    return {key: value for key, value in plain.items() if key != "id"}


def by_conversation(labels):
    grouped = {}
    for label in map(comparable, labels):
        grouped.setdefault(label["conversation_id"], []).append(label)
    return grouped


def offline(events, **options):
    return by_conversation(Tagger(**options).tag_many(events))


class Publisher:
    def __init__(self, broker_config, topic, partitioner="murmur2_random", **config):
        self.topic = topic
        settings = {
            "partitioner": partitioner,
            "enable.idempotence": True,
            "linger.ms": 1,
            "reconnect.backoff.max.ms": 500,
        }
        self.producer = Producer(broker_config | settings | config)
        self.producer.list_topics(topic, timeout=10)

    def send(self, value, key=None, **details):
        payload = value if isinstance(value, bytes | None) else msgspec.json.encode(value)
        while True:
            try:
                return self.producer.produce(self.topic, payload, key, **details)
            except BufferError:
                self.producer.poll(0.05)

    def flush(self):
        assert self.producer.flush(120) == 0

    def events(self, events, **details):
        for event in events:
            self.send(event, event["conversation_id"], **details)
        self.flush()


class Reader:
    """Reads topics from their start."""

    def __init__(self, broker, *topics, **config):
        self.consumer = Consumer(
            broker.config
            | {
                "group.id": "unused",
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 50,
                "fetch.queue.backoff.ms": 10,
                "reconnect.backoff.max.ms": 500,
            }
            | config
        )
        parts = [part for topic in topics for part in broker.partitions(topic)]
        for part in parts:
            part.offset = OFFSET_BEGINNING
        self.consumer.assign(parts)

    def poll(self, seconds=0.05):
        return [record for record in self.consumer.consume(10_000, seconds) if not record.error()]

    def records(self, count, seconds=60):
        found, deadline = [], time.monotonic() + seconds
        while len(found) < count:
            assert time.monotonic() < deadline, f"got {len(found)} of {count} records"
            found += self.poll()
        return found

    def values(self, count):
        return [json.loads(record.value()) for record in self.records(count)]

    def distinct(self, count):
        """Read until `count` different labels have come, and hold repeats to the promise."""
        labels = {}
        while len(labels) < count:
            for label in self.values(1):
                assert labels.setdefault(label["id"], label) == label
        return list(labels.values())
