"""The gateway without a broker, against a bare echo and the engine: python -m benchmarks.gateway"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import NamedTuple

import aiohttp
import psutil
import uvloop
from aiohttp import web

from benchmarks.measure import engine_rate
from benchmarks.traffic import Event, calls
from stream_tagger import Tagger

SOCKETS = 200
EVENTS_A_SOCKET = 100
ROUND_TRIPS = 3000
RUNS = 5


class Server(NamedTuple):
    url: str
    process: psutil.Process


class Rate(NamedTuple):
    a_second: float
    a_cpu_second: float
    """Other work on the machine hardly changes this one."""


@contextmanager
def server(*arguments: str) -> Iterator[Server]:
    environment = {k: v for k, v in os.environ.items() if not k.startswith("STREAM_TAGGER_")}
    command = [sys.executable, "-m", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = next(
                found[0] for line in process.stderr if (found := re.search(r"http\S+", line))
            )
            yield Server(f"{url}/v1/stream", psutil.Process(process.pid))
        finally:
            process.terminate()


async def serve_echo() -> None:
    async def echo(request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            await socket.send_str(message.data)
        return socket

    app = web.Application()
    app.router.add_get("/v1/stream", echo)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", file=sys.stderr, flush=True)
    await asyncio.Event().wait()


async def round_trips(session: aiohttp.ClientSession, *servers: Server) -> list[float]:
    """Give each server's median in microseconds. They take turns, a hundred messages at a time."""
    sockets = [await session.ws_connect(each.url) for each in servers]
    times: list[list[float]] = [[] for _ in servers]
    events = calls(ROUND_TRIPS, conversations=1)
    for first in range(0, ROUND_TRIPS, 100):
        messages = list(map(json.dumps, events[first : first + 100]))
        for socket, taken in zip(sockets, times, strict=True):
            for message in messages:
                began = time.perf_counter()
                await socket.send_str(message)
                await socket.receive_str()
                taken.append(time.perf_counter() - began)
    await asyncio.gather(*(socket.close() for socket in sockets))
    return [median(taken) * 1e6 for taken in times]


async def socket_rate(
    session: aiohttp.ClientSession, gateway: Server, events: list[Event], in_flight: int
) -> Rate:
    async def talk(socket: aiohttp.ClientWebSocketResponse, messages: list[str]) -> None:
        for start in range(0, len(messages), in_flight):
            burst = messages[start : start + in_flight]
            for message in burst:
                await socket.send_str(message)
            for _ in burst:
                assert '"segments"' in await socket.receive_str()

    sockets = [await session.ws_connect(gateway.url) for _ in range(SOCKETS)]
    by_call: dict[str, list[str]] = {}
    for event in events:
        by_call.setdefault(event["conversation_id"], []).append(json.dumps(event))
    began, cpu = time.perf_counter(), sum(gateway.process.cpu_times()[:2])
    await asyncio.gather(*map(talk, sockets, by_call.values()))
    seconds, cpu = time.perf_counter() - began, sum(gateway.process.cpu_times()[:2]) - cpu
    await asyncio.gather(*(socket.close() for socket in sockets))
    return Rate(len(events) / seconds, len(events) / cpu)


def one_event(tagger: Tagger) -> float:
    """The median microseconds that a lone event takes with no socket at all."""
    taken = []
    for event in calls(ROUND_TRIPS, conversations=1):
        began = time.perf_counter()
        tagger.tag(event)
        taken.append(time.perf_counter() - began)
    return median(taken) * 1e6


async def main() -> None:
    with (
        server("stream_tagger", "web", "--port", "0") as gateway,
        server("benchmarks.gateway", "echo") as echo,
    ):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            ours, bare = await round_trips(session, gateway, echo)
            print(f"round trip: {ours:.0f} µs, bare echo {bare:.0f} µs, {ours / bare:.2f} times")
            print(f"one event in process, with no socket: {one_event(Tagger()):.0f} µs")
            engine_rates, runs = [], []
            for run in range(RUNS):
                # Fresh words each time, or the gateway would remember them.
                single, tenfold = (
                    calls(SOCKETS * EVENTS_A_SOCKET, SOCKETS, seed=2 * run + n) for n in (1, 2)
                )
                engine_rates.append(engine_rate(single))
                one_in_flight = await socket_rate(session, gateway, single, in_flight=1)
                ten_in_flight = await socket_rate(session, gateway, tenfold, in_flight=10)
                runs.append((one_in_flight, ten_in_flight))
    rates = [Rate(*map(median, zip(*column, strict=True))) for column in zip(*runs, strict=True)]
    engine = median(engine_rates)
    print(f"engine: {engine:,.0f} events/s")
    names = (f"{SOCKETS} sockets, 1 in flight", f"{SOCKETS} sockets, 10 in flight")
    for name, rate in zip(names, rates, strict=True):
        share = Rate(*(ours / engine for ours in rate))
        print(
            f"{name}: {rate.a_second:,.0f} events/s ({share.a_second:.0%}), "
            f"{rate.a_cpu_second:,.0f} a CPU second ({share.a_cpu_second:.0%})"
        )


if __name__ == "__main__":
    uvloop.run(serve_echo() if sys.argv[1:] == ["echo"] else main())
