import asyncio
import base64
import json
import time

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from harness.messages import deepgram
from harness.processes import ROOT, wait_for
from harness.traffic import Publisher, Reader, by_conversation, calls, offline
from stream_tagger_training.corpora import load_corpus
from tests.conftest import run


def test_swda_test_calls_get_the_labels_of_tag_across_a_restart(deployment, broker, shared):
    test = load_corpus("swda", shared / "data").splits["test"]
    numbered = [(n, call.id, row) for call in test for n, row in enumerate(call.utterances())]
    events = [
        {"conversation_id": id_, "speaker": r.speaker, "text": r.text}
        for _, id_, r in sorted(numbered)
    ]
    tagged = run("tag", "-", stdin=msgspec.json.Encoder().encode_lines(events)).lines

    worker = deployment.worker()
    # librdkafka's own partitioner, as a user of confluent-kafka would have it.
    publisher, reader = (
        Publisher(broker.config, deployment.input, "consistent_random"),
        Reader(broker, deployment.labels),
    )
    publisher.events(events[:2000])
    labels = reader.values(2000)
    assert worker.stop() == 0
    publisher.events(events[2000:])
    deployment.worker()
    labels += reader.values(len(events) - 2000)
    assert by_conversation(labels) == by_conversation(tagged)


def test_two_workers_share_the_calls_and_one_takes_over(deployment, broker):
    first, second = deployment.worker(), deployment.worker()
    events = calls(3000)
    publisher, reader = (
        Publisher(broker.config, deployment.input),
        Reader(broker, deployment.labels),
    )
    publisher.events(events[:1500])
    records = reader.records(1500)
    assert first.metric("records_total") > 0 and second.metric("records_total") > 0
    first.stop()
    publisher.events(events[1500:])
    records += reader.records(1500)
    labels = [json.loads(record.value()) for record in records]
    assert by_conversation(labels) == offline(events)
    assert [record.key().decode() for record in records] == [
        label["conversation_id"] for label in labels
    ]


def test_each_kind_of_label_goes_to_its_topics(deployment, broker):
    worker = deployment.worker("--groups", "question,deny")
    assert f"{deployment.labels}.affirm" not in broker.topics()
    publisher = Publisher(broker.config, deployment.input)
    for event in (
        {"speaker": "bot", "text": "Do you want a refund?", "context_only": True},
        {"speaker": "caller", "text": "no when", "final": False},
        {"speaker": "caller", "text": "No. When does it ship?", "meta": {"trace": [1]}},
        {"speaker": "caller", "text": " "},
        {"speaker": "caller", "text": "I ordered it last week."},
    ):
        publisher.send(event, "call-7")
    publisher.flush()

    both, statement = Reader(broker, deployment.labels).values(2)
    assert (both["conversation_id"], both["seq"], statement["seq"]) == ("call-7", 0, 1)
    assert both["meta"] == {"trace": [1]}
    for group in ("question", "deny"):
        assert Reader(broker, f"{deployment.labels}.{group}").values(1) == [both]
    [interim] = Reader(broker, deployment.interims).values(1)
    assert interim["final"] is False and "text" not in interim

    assert worker.metric('acts_total{group="question"}') == 1
    assert worker.metric('skipped_total{reason="empty"}') == 1
    assert worker.metric("live_conversations") == 1
    assert worker.metric("latency_seconds_count") == 5
    assert "ship" not in worker.get("/metrics")[1] + worker.log
    assert [worker.get(path)[0] for path in ("/healthz", "/table/", "/router/")] == [200, 404, 404]
    assert all(json.loads(line)["level"] == "info" for line in worker.log.splitlines())
    assert broker.setting(deployment.changelog, "cleanup.policy") == "compact"
    group = broker.admin.describe_consumer_groups([deployment.name])[deployment.name].result()
    assert group.partition_assignor == "faust"


def test_trace_headers_reach_every_copy_of_the_label(deployment, broker):
    deployment.worker("--groups", "question")
    trace = [
        ("traceparent", b"00-" + b"a" * 32 + b"-" + b"b" * 16 + b"-01"),
        ("tracestate", b"k=v"),
    ]
    publisher = Publisher(broker.config, deployment.input)
    publisher.send({"text": "When does it ship?"}, "c", headers=[("cookie", b"secret"), *trace])
    publisher.send({"text": "Thanks."}, "c")
    publisher.flush()
    assert [r.headers() for r in Reader(broker, deployment.labels).records(2)] == [trace, None]
    assert Reader(broker, f"{deployment.labels}.question").records(1)[0].headers() == trace


def test_empty_ids_count_as_absent(deployment, broker):
    deployment.worker()
    publisher = Publisher(broker.config, deployment.input)
    for _ in range(4):
        publisher.send({"text": "yes", "utterance_id": "", "conversation_id": ""}, "c")
    publisher.flush()
    labels = Reader(broker, deployment.labels).values(4)
    assert [(label["conversation_id"], label["seq"]) for label in labels] == [
        ("c", n) for n in range(4)
    ]


def test_the_largest_texts_do_not_stall_it(deployment, broker):
    texts = (
        ["a b " * 25_000] * 5
        + ["yes. " * 20_000] * 5
        + ["\u0f73" * 100_000, "e" + "\u0301\u0316" * 49_999]
    )
    broker.create(deployment.input)
    events = [
        {"conversation_id": f"c{n}", "text": f"{n}{text}"[:100_000]} for n, text in enumerate(texts)
    ]
    Publisher(broker.config, deployment.input).events(events)
    worker = deployment.worker()
    wait_for(
        lambda: worker.metric("labels_total") + worker.metric("dead_letters_total") == 12, "all"
    )
    assert worker.metric("failed_sessions_total") == 0


def test_two_inputs_that_feed_one_label_topic_get_distinct_ids(deployment, broker):
    inputs, now = (deployment.input, f"{deployment.input}2"), int(time.time() * 1000)
    for topic in inputs:
        deployment.worker("--input-topic", topic, "--consumer-group", f"{topic}.group")
        Publisher(broker.config, topic).events(calls(50), timestamp=now)
    assert len({label["id"] for label in Reader(broker, deployment.labels).values(100)}) == 100


def test_a_compressed_record_past_the_inboxs_limit_is_labelled(deployment, broker):
    deployment.worker()
    options = {"compression.type": "zstd", "message.max.bytes": 10**7}
    event = {"conversation_id": "c", "text": "hello", "padding": "x" * 3_000_000}
    Publisher(broker.config, deployment.input, **options).events([event])
    assert Reader(broker, deployment.labels).values(1)[0]["text"] == "hello"


def test_msgpack_in_and_out(deployment, broker):
    deployment.worker("--format", "msgpack", "--label-format", "msgpack")
    call = ROOT / "examples" / "call.jsonl"
    run("publish", call, "--msgpack", env=deployment.env)
    expected = run("tag", call).lines
    labels = [
        msgspec.msgpack.decode(r.value())
        for r in Reader(broker, deployment.labels).records(len(expected))
    ]
    assert by_conversation(labels) == by_conversation(expected)
    watched = run("watch", "--from-start", "--count", len(expected), env=deployment.env)
    assert watched.lines == labels


def test_a_label_that_msgpack_cannot_carry_is_a_dead_letter(deployment, broker):
    deployment.worker("--label-format", "msgpack")
    Publisher(broker.config, deployment.input).events(
        [{"conversation_id": "c", "text": "hi", "meta": 2**70}]
    )
    assert "msgpack" in Reader(broker, deployment.dead).values(1)[0]["reason"]


def test_deepgram_pieces_are_joined_across_a_restart(deployment, broker):
    worker = deployment.worker("--format", "deepgram")
    publisher, headers = Publisher(broker.config, deployment.input), {"speaker": "caller"}
    publisher.send({"text": "How can I help?", "speaker": "bot", "context_only": True}, "c")
    publisher.send(deepgram("when does", start=0, speech_final=False), "c", headers=headers)
    publisher.flush()
    Reader(broker, deployment.interims).values(1)
    worker.stop()
    deployment.worker("--format", "deepgram")
    publisher.send({"type": "SpeechStarted", "channel": [0, 1]}, "c", headers=headers)
    publisher.send(deepgram("it ship", start=1), "c", headers=headers)
    publisher.send({"partial": "hello"}, "c")
    publisher.flush()
    [label] = Reader(broker, deployment.labels).values(1)
    assert (label["text"], label["speaker"], label["group"]) == (
        "when does it ship",
        "caller",
        "question",
    )
    [letter] = Reader(broker, deployment.dead).values(1)
    assert "`channel`" in letter["reason"] and "--format" in letter["reason"]


BAD_RECORDS = [
    (b'{"text": "secret', "malformed"),
    (b'{"text": "secret \xff"}', "malformed"),
    (b'{"text": "secret \\ud800"}', "malformed"),
    (b'{"text": ["secret"]}', "invalid"),
    (b'{"text": "secret", "start": NaN}', "malformed"),
    (b'{"text": "secret", "final": null}', "invalid"),
    (b'{"text": null}', "invalid"),
    (b'["secret"]', "invalid"),
    (None, "malformed"),
    (b'{"text": "secret", "meta": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too_large"),
    (json.dumps({"text": "secret " * 140_000}).encode(), "too_large"),
    (json.dumps({"text": "secret", "conversation_id": "x" * 10_000}).encode(), "too_large"),
    (json.dumps({"text": "secret", "meta": "x" * 100_000}).encode(), "too_large"),
]


def test_bad_records_become_dead_letters_and_the_stream_goes_on(deployment, broker):
    worker = deployment.worker("--partitions", 1)
    publisher = Publisher(broker.config, deployment.input)
    for value, _ in BAD_RECORDS:
        publisher.send(value, "c")
    publisher.send({"text": "secret"})
    publisher.send({"text": "secret"}, b"\xff")
    publisher.send({"text": "hello"}, "c")
    publisher.flush()

    assert [label["seq"] for label in Reader(broker, deployment.labels).values(1)] == [0]
    letters = Reader(broker, deployment.dead).values(len(BAD_RECORDS) + 2)
    assert [letter["kind"] for letter in letters] == [
        *(kind for _, kind in BAD_RECORDS),
        "no_conversation",
        "malformed",
    ]
    for offset, (letter, (value, _)) in enumerate(zip(letters, BAD_RECORDS, strict=False)):
        assert (letter["topic"], letter["partition"], letter["offset"]) == (
            deployment.input,
            0,
            offset,
        )
        kept = base64.b64decode(letter.get("value", ""))
        assert (value or b"").startswith(kept) and (kept != (value or b"")) == letter.get(
            "truncated", False
        )
        assert "secret" not in letter["reason"]
    assert worker.metric("dead_letters_total") == len(letters)
    assert "secret" not in worker.log and worker.metric("failed_sessions_total") == 0


def test_outputs_past_the_brokers_limit_do_not_stall_it(deployment, broker):
    broker.create(deployment.labels, deployment.dead, config={"max.message.bytes": 5000})
    deployment.worker()
    short = calls(200, conversations=1)
    events = [{"conversation_id": "long", "text": "Yes. " * 2000}, *short]
    Publisher(broker.config, deployment.input).events(events)
    assert by_conversation(Reader(broker, deployment.labels).values(200)) == offline(short)
    [letter] = Reader(broker, deployment.dead).values(1)
    assert "max.message.bytes" in letter["reason"] and letter["truncated"]


def test_no_text_mode_keeps_words_out_of_labels_and_dead_letters(deployment, broker):
    deployment.worker("--no-text")
    publisher = Publisher(broker.config, deployment.input)
    publisher.send({"text": "is my pin secret"}, "c")
    publisher.send({"text": "secret", "final": "secret"}, "c")
    publisher.flush()
    [label], [letter] = (
        Reader(broker, deployment.labels).values(1),
        Reader(broker, deployment.dead).values(1),
    )
    assert label["segments"] and "text" not in label
    assert "value" not in letter and "secret" not in json.dumps(letter)


def test_aborted_transactions_get_no_label(deployment, broker):
    worker = deployment.worker()
    publisher = Publisher(broker.config, deployment.input, **{"transactional.id": deployment.name})
    publisher.producer.init_transactions()
    for text, finish in (("aborted", "abort_transaction"), ("committed", "commit_transaction")):
        publisher.producer.begin_transaction()
        publisher.events([{"conversation_id": "c", "text": text}])
        getattr(publisher.producer, finish)()
    assert [label["text"] for label in Reader(broker, deployment.labels).values(1)] == ["committed"]
    time.sleep(1.5)
    wait_for(lambda: worker.metric("lag") == 0, "the lag to pass the transaction's marker", 10)


def test_a_header_name_that_is_not_utf8_stalls_nothing(broker, deployment):
    """The broker lets it in, and C and Go producers can send it."""

    class Undecodable(str):
        def encode(self, *_):
            return b"\xff\xfe"

    async def publish():
        async with AIOKafkaProducer(bootstrap_servers=broker.address) as producer:
            batch = producer.create_batch()
            batch._builder = _DefaultRecordBatchBuilderPy(2, 0, 0, -1, -1, 0, 10_000)
            for headers in ([], [(Undecodable("ab"), b"x"), ("speaker", b"Ann")], []):
                batch.append(timestamp=None, key=b"a", value=b'{"text": "hi"}', headers=headers)
            await producer.send_batch(batch, deployment.input, partition=0)

    deployment.worker()
    asyncio.run(publish())
    labels = Reader(broker, deployment.labels).records(3, seconds=10)
    assert [json.loads(label.value())["speaker"] for label in labels] == [None, "Ann", None]
