"""Liveness, readiness and metrics over HTTP. Nothing else is served."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.aiohttp import make_aiohttp_handler

from stream_tagger.errors import StreamTaggerError
from stream_tagger.service.metrics import Metrics

_DEAD_AFTER_SECONDS = 60
_UNREADY_AFTER_SECONDS = 10


@asynccontextmanager
async def serving_http(metrics: Metrics, host: str, port: int) -> AsyncIterator[None]:
    def verdict(good: bool, otherwise: str) -> web.Response:
        return web.Response(text="ok\n" if good else f"{otherwise}\n", status=200 if good else 503)

    async def live(_: web.Request) -> web.Response:
        stalled = metrics.unsound_seconds()
        return verdict(stalled < _DEAD_AFTER_SECONDS, f"no progress for {stalled:.0f} s")

    async def ready(_: web.Request) -> web.Response:
        good = metrics.ready and metrics.stalled_seconds() < _UNREADY_AFTER_SECONDS
        return verdict(good, "joining, recovering or waiting for the broker")

    registry = CollectorRegistry()
    registry.register(metrics)
    ProcessCollector(registry=registry)
    app = web.Application()
    app.add_routes(
        [
            web.get("/healthz", live),
            web.get("/readyz", ready),
            web.get("/metrics", make_aiohttp_handler(registry)),
        ]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise StreamTaggerError(
                f"cannot serve HTTP on {host}:{port}: {error.strerror}"
            ) from None
        yield
    finally:
        await runner.cleanup()
