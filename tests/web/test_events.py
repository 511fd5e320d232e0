"""What a client gets back, which is the same with a broker and without."""

import asyncio
import json
import random
import subprocess
import uuid
from pathlib import Path

import aiohttp
import jsonschema
import msgspec
import playwright
import pytest
from openapi_spec_validator import validate

from harness.messages import deepgram
from harness.processes import ROOT, Deployment, wait_for
from stream_tagger import Tagger
from tests.web.conftest import Gateway

CALL = [json.loads(line) for line in (ROOT / "examples" / "call.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module", params=["local", "broker"])
def gateways(request, tmp_path_factory):
    """Two that share their conversations; without a broker, the same one twice."""
    folder = tmp_path_factory.mktemp("web")
    if request.param == "local":
        with Gateway(folder) as only:
            yield only, only
        return
    with Deployment(request.getfixturevalue("broker")) as deployment:
        deployment.worker()
        with Gateway(folder, env=deployment.env) as one, Gateway(folder, env=deployment.env) as two:
            yield one, two


@pytest.fixture
def gateway(gateways):
    return gateways[0]


def renamed(events):
    name = uuid.uuid4().hex
    return [event | {"conversation_id": name} for event in events]


def offline(events):
    tagger = Tagger()
    return without_ids(json.loads(msgspec.json.encode([tagger.tag(event) for event in events])))


def without_ids(labels):
    return [label and label | {"id": None} for label in labels]


async def exchange(gateway, messages, query=""):
    """Send everything before reading anything."""
    async with (
        aiohttp.ClientSession() as session,
        session.ws_connect(f"{gateway.url}/v1/stream{query}") as socket,
    ):
        for message in messages:
            await socket.send_str(message if isinstance(message, str) else json.dumps(message))
        return [await socket.receive_json(timeout=60) for _ in messages]


def test_an_array_gets_the_labels_of_an_offline_run(gateway):
    events = renamed(event | {"meta": {"n": n}} for n, event in enumerate(CALL))
    status, labels = gateway.post(events)
    assert status == 200 and without_ids(labels) == offline(events)
    assert len({label["id"] for label in labels}) == len(events)


def test_a_call_can_move_between_gateways(gateways):
    events = renamed(CALL)
    labels = [gateways[n % 2].post(event)[1][0] for n, event in enumerate(events)]
    assert without_ids(labels) == offline(events)


def test_every_event_gets_a_label_null_or_its_cause(gateway):
    events = renamed(
        [
            {"text": "Shall I book it?", "context_only": True},
            {"text": "yes", "utterance_id": 1, "final": False},
            {"text": "yes", "utterance_id": 1},
            {"text": "yes", "utterance_id": 1},
            {"text": " "},
            {"text": 7},
            {"text": "x" * 100_001},
            {"end_of_conversation": True},
        ]
    )
    on_a_socket = asyncio.run(exchange(gateway, renamed(events)))
    for replies in (gateway.post(events)[1], on_a_socket):
        context, interim, final, repeat, empty, mistyped, long, end = replies
        assert [context, repeat, empty, end] == [None] * 4
        assert (interim["final"], final["final"], final["text"]) == (False, True, "yes")
        assert "$.text" in mistyped["error"] and long["kind"] == "too_large"


def test_many_sockets_each_get_their_own_labels_in_order(gateways):
    rng = random.Random(0)
    calls = [
        renamed(turn | {"final": rng.random() < 0.7} for turn in rng.choices(CALL, k=30))
        for _ in range(20)
    ]

    async def main():
        return await asyncio.gather(*(exchange(gateways[n % 2], c) for n, c in enumerate(calls)))

    for events, labels in zip(calls, asyncio.run(main()), strict=True):
        assert without_ids(labels) == offline(events)


def test_a_socket_goes_on_after_bad_messages_and_takes_arrays(gateway):
    messages = ["{", "", "[" * 5000, [{"text": "hello"}, 3], {"text": "bye"}]
    *bad, array, label = asyncio.run(exchange(gateway, messages))
    assert all(reply["error"] for reply in bad)
    assert array[0]["text"] == "hello" and array[1]["error"] and label["seq"] == 1


def test_events_that_name_no_conversation_share_nothing_with_other_clients(gateway):
    (first,), (second,) = gateway.post({"text": "hello"})[1], gateway.post({"text": "hello"})[1]
    assert first["seq"] == second["seq"] == 0
    assert first["conversation_id"] != second["conversation_id"]
    again = gateway.post({"text": "hello", "conversation_id": first["conversation_id"]})[1]
    assert again[0]["seq"] == 0  # it was ended


def test_a_socket_takes_a_recogniser_s_messages(gateway):
    messages = [
        {"text": "Hello.", "speaker": "bot", "context_only": True},
        deepgram("when does", final=False),
        deepgram("when does", speech_final=False),
        deepgram("it ship", start=1),
        deepgram("thank you", start=3, speech_final=False),
        {"end_of_conversation": True},
    ]
    replies = asyncio.run(exchange(gateway, messages, "?format=deepgram&speaker=caller"))
    finals = [[label["text"] for label in reply if label["final"]] for reply in replies]
    assert finals == [[], [], [], ["when does it ship"], [], ["thank you"]]
    assert replies[1][0]["speaker"] == "caller"


def test_a_lone_recogniser_message_keeps_no_words_back(gateway):
    _, labels = gateway.post(deepgram("thank you", speech_final=False), "?format=deepgram")
    assert labels[-1]["text"] == "thank you"


@pytest.mark.parametrize(
    ("body", "query", "status", "named"),
    [
        (b"text=hello", "", 400, "JSON"),
        (b'{"text": "\xff"}', "", 400, "UTF-8"),
        ({"txt": "hello"}, "", 400, "`text`"),
        ([{"text": ""}] * 10_001, "", 413, "10,000"),
        (b" " * 1_000_001, "", 413, "1,000,000"),
        ({"text": "hello"}, "?format=nuance", 400, "deepgram"),
        ({"text": "hello"}, "?conversation=7", 400, "conversation_id"),
    ],
    ids=range(7),
)
def test_a_bad_request_names_its_cause(gateway, body, query, status, named):
    got, reply = gateway.post(body, query)
    assert got == status and named in json.dumps(reply)


def test_the_openapi_description_is_valid_and_fits_the_replies(gateway):
    document = gateway.request("/openapi.json")[1]
    validate(document)
    content = document["paths"]["/v1/events"]["post"]["responses"]["200"]["content"]
    schema = content["application/json"]["schema"] | {"components": document["components"]}
    jsonschema.validate(gateway.post([{"text": "no"}, {"text": ""}, {}])[1], schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate([{"act": "b"}], schema)


def test_the_javascript_example(gateway):
    example, url = ROOT / "examples" / "stream.mjs", f"ws://127.0.0.1:{gateway.port}/v1/stream"
    # Playwright brings a Node.js that has WebSockets, which a distribution's may lack.
    node = Path(playwright.__file__).parent / "driver" / "node"
    shown = subprocess.check_output([node, example, url], text=True, timeout=60)
    assert shown.splitlines() == [
        "yes please: affirm, answer yes",
        "when will it arrive: question, answer none",
    ]


def test_a_gateway_explains_missing_workers_and_recovers_when_one_comes(deployment, tmp_path):
    event = {"text": "hello"}
    with Gateway(tmp_path, "--reply-seconds", 3, env=deployment.env) as gateway:
        status, (reply,) = gateway.post(event)
        assert status == 503 and "stream-tagger serve" in reply["error"]
        worker = deployment.worker("--no-text")
        wait_for(lambda: gateway.post(event)[0] == 200, "a label")
        assert "text" not in gateway.post(event)[1][0]
        wait_for(lambda: gateway.request("/v1/calls")[1]["live"], "a live call")
        worker.stop()
        status, (reply,) = gateway.post(event)
        assert status == 504 and "no worker replied" in reply["error"]
        assert gateway.stop() == 0 and "hello" not in gateway.log
