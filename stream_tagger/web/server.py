"""Running the gateway until it is told to stop."""

import asyncio
import gc
import logging
import signal
import traceback
from contextlib import suppress

from aiohttp import web

from stream_tagger.errors import StreamTaggerError
from stream_tagger.web.backend import Backend
from stream_tagger.web.calls import LiveCalls
from stream_tagger.web.connections import Connections
from stream_tagger.web.routes import application
from stream_tagger.web.settings import STALLED_SECONDS, Settings

_log = logging.getLogger(__name__)


class _WithoutSpeech(logging.Formatter):
    """An exception's message can quote a request, so only its type and place are logged."""

    def format(self, record: logging.LogRecord) -> str:
        if not (record.exc_info and (error := record.exc_info[1])):
            return record.getMessage()
        places = "".join(
            f", at {frame.name} line {frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)[-1:]
        )
        return f"{record.getMessage()} ({type(error).__name__}{places})"


def configure_logs() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_WithoutSpeech())
    for name, level in (("stream_tagger", logging.INFO), ("aiohttp.server", logging.ERROR)):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(level)


async def serve(settings: Settings, backend: Backend, calls: LiveCalls | None) -> None:
    """Serve until SIGINT or SIGTERM. Raises `StreamTaggerError` if the port cannot be had."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    runner = web.AppRunner(
        application(settings, backend, calls),
        access_log=None,
        keepalive_timeout=STALLED_SECONDS,
        shutdown_timeout=2,
    )
    await runner.setup()
    assert runner.server is not None
    try:
        server = await loop.create_server(
            Connections(runner.server, settings.max_connections),
            settings.host,
            settings.port,
            backlog=1024,
        )
    except OSError as error:
        raise StreamTaggerError(
            f"cannot listen on {settings.host} port {settings.port}: {error.strerror}"
        ) from None
    with suppress(NotImplementedError):  # on Windows, Ctrl-C raises instead
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stopping.set)
    gc.freeze()
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    _log.info("listening on http://%s:%d", host, server.sockets[0].getsockname()[1])
    try:
        await stopping.wait()
    finally:
        server.close()
        await runner.cleanup()
