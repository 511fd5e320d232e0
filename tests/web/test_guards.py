import asyncio
import json
import socket
import sys
import time
from contextlib import suppress

import aiohttp
import pytest

from harness.messages import deepgram
from harness.processes import wait_for
from tests.conftest import run
from tests.web.conftest import Gateway

EVENT = {"text": "my card number is zebra"}
IMPATIENT = (
    *(sys.executable, "-c"),
    "import stream_tagger.web.settings as s; s.STALLED_SECONDS = 1;"
    "from stream_tagger.cli import main; main()",
)


def socket_status(gateway, query="", **options):
    async def connect():
        async with aiohttp.ClientSession() as session:
            try:
                async with session.ws_connect(f"{gateway.url}/v1/stream{query}", **options):
                    return 101
            except aiohttp.WSServerHandshakeError as error:
                return error.status

    return asyncio.run(connect())


def test_any_address_but_loopback_needs_a_token():
    for host in ("0.0.0.0", "::", ""):
        result = run("web", "--host", host, check=False)
        assert result.returncode == 1 and "needs a token" in result.err
    assert "empty" in run("web", env={"STREAM_TAGGER_TOKEN": " "}, check=False).err


def test_a_port_in_use_is_one_clear_line(gateway):
    result = run("web", "--port", gateway.port, check=False)
    assert result.returncode == 1 and f"port {gateway.port}" in result.err.splitlines()[-1]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "localhost.shop.example:8080"},
        {"Origin": "https://shop.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_origins_and_host_names_are_refused(gateway, headers):
    assert gateway.request("/", **headers)[0] == 403
    assert gateway.request("/v1/events", EVENT, **headers)[0] == 403
    assert socket_status(gateway, headers=headers) == 403


def test_origins_and_host_names_can_be_allowed(tmp_path):
    origin = "https://shop.example"
    with Gateway(tmp_path, "--allow-host", "Tagger", "--allow-origin", origin + "/") as gateway:
        for host in ("tagger:8080", "localhost", "[::1]:8080"):
            assert gateway.request("/", Host=host, Origin=f"http://{host}")[0] == 200
        assert gateway.request("/v1/events", method="OPTIONS", Origin=origin)[0] == 204
        assert gateway.request("/v1/events", EVENT, Origin=origin)[0] == 200
        assert gateway.headers["Access-Control-Allow-Origin"] == origin


def test_a_token_guards_everything_but_the_probe(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfopen-sesame\r\n")
    with Gateway(tmp_path, "--token-file", tmp_path / "token") as gateway:
        for path in ("/", "/?token=%C3%A9", "/static/app.js", "/openapi.json", "/v1/calls"):
            assert gateway.request(path)[0] == 401
        assert gateway.request("/v1/events", EVENT, Authorization="Bearer open")[0] == 401
        assert gateway.request("/v1/events", EVENT, Authorization="Bearer open-sesame")[0] == 200
        assert [socket_status(gateway, q) for q in ("", "?token=open-sesame")] == [401, 101]
        assert gateway.request("/healthz")[0] == 200
        assert "sesame" not in gateway.log


def test_connections_are_limited(tmp_path):
    with Gateway(tmp_path, "--max-connections", 2) as gateway:
        held = [socket.create_connection(("127.0.0.1", gateway.port)) for _ in range(2)]
        status, reply = gateway.post(EVENT)
        assert status == 503 and "--max-connections" in reply["error"]
        for connection in held:
            connection.close()
        wait_for(lambda: gateway.post(EVENT)[0] == 200, "room")


def test_open_conversations_are_limited_and_expire(tmp_path):
    with Gateway(tmp_path, "--max-conversations", 2, "--idle-seconds", 2) as gateway:
        end = {"end_of_conversation": True}
        events = [EVENT | {"conversation_id": name} for name in "abca"]
        events += [end | {"conversation_id": "b"}, events[2]]
        replies = gateway.post(events)[1]
        kinds = [reply and reply.get("kind", "label") for reply in replies]
        assert kinds == ["label", "label", "busy", "label", None, "label"]
        wait_for(lambda: gateway.post(EVENT | {"conversation_id": "d"})[0] == 200, "expiry")


def test_held_words_of_an_idle_conversation_reach_no_other_client(tmp_path):
    with Gateway(tmp_path, "--idle-seconds", 1) as gateway:
        gateway.post(
            deepgram("thank you", speech_final=False), "?format=deepgram&conversation_id=a"
        )
        time.sleep(1.2)
        assert [label["text"] for label in gateway.post(EVENT)[1]] == [EVENT["text"]]


def test_a_socket_message_past_the_limit_closes_the_socket_with_its_code(gateway):
    async def main():
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{gateway.url}/v1/stream") as stream,
        ):
            await stream.send_str(json.dumps(EVENT).ljust(1_000_000))
            assert (await stream.receive_json())["text"] == EVENT["text"]
            await stream.send_str(" " * 1_000_001)
            return (await stream.receive()).data

    assert asyncio.run(main()) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG


def test_a_client_that_never_reads_is_held_back_then_dropped_while_others_are_served(tmp_path):
    message = json.dumps(EVENT | {"meta": "x" * 50_000})

    async def flood(gateway):
        async with aiohttp.ClientSession() as session:
            stream, sent = await session.ws_connect(f"{gateway.url}/v1/stream"), 0
            with pytest.raises(ConnectionError):
                while sent < 200_000_000:
                    await stream.send_str(message)
                    sent += len(message)
                    if sent == 20 * len(message):
                        assert (await asyncio.to_thread(gateway.post, EVENT))[0] == 200

    with Gateway(tmp_path, command=IMPATIENT) as gateway:
        asyncio.run(flood(gateway))
        assert gateway.post(EVENT)[0] == 200 and gateway.log.count("\n") <= 2


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\n",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /",
        b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
    ],
)
def test_a_stalled_request_gives_its_place_up(tmp_path, sent):
    with (
        Gateway(tmp_path, command=IMPATIENT) as gateway,
        socket.create_connection(("127.0.0.1", gateway.port), timeout=25) as stalled,
    ):
        stalled.sendall(sent)
        began = time.monotonic()
        with suppress(ConnectionResetError):
            while stalled.recv(9999):
                pass
        assert time.monotonic() - began > 0.5


def test_speech_never_reaches_the_log_and_stopping_is_clean(tmp_path):
    with Gateway(tmp_path) as gateway:
        gateway.post([EVENT, {"text": ["zebra"]}], "?speaker=zebra")
        gateway.request("/v1/events", b"zebra", **{"Content-Encoding": "gzip"})
        with socket.create_connection(("127.0.0.1", gateway.port)) as plain:
            plain.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" + json.dumps(EVENT).encode())
            plain.recv(9999)
        assert gateway.stop() == 0
        assert "zebra" not in gateway.log and "Traceback" not in gateway.log
