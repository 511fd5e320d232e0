"""Limiting how many connections are open, and how long each may stall."""

import asyncio
from collections.abc import Callable
from typing import cast

import msgspec

from stream_tagger.kafka.replies import Refusal
from stream_tagger.web.settings import STALLED_SECONDS


class Connections:
    """A protocol factory that stands in front of aiohttp's."""

    def __init__(self, make_handler: Callable[[], asyncio.Protocol], limit: int) -> None:
        self._make_handler = make_handler
        self._limit = limit
        self._open: set[_Watched] = set()

    def __call__(self) -> asyncio.Protocol:
        if len(self._open) >= self._limit:
            return _TurnedAway(self._limit)
        return _Watched(self._make_handler(), self._open)


class _TurnedAway(asyncio.Protocol):
    def __init__(self, limit: int) -> None:
        reason = f"{limit:,} connections are open, which is the limit (--max-connections)"
        self._body = msgspec.json.encode(Refusal(reason, "unavailable"))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        cast(asyncio.Transport, transport).write(
            b"HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\n"
            b"Connection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(self._body), self._body)
        )
        # Closing before the request is read would reset the connection and hide the reason.
        asyncio.get_running_loop().call_later(0.5, transport.close)


class _Watched(asyncio.Protocol):
    """Drops a connection that never finishes its first request's headers, or stops reading."""

    def __init__(self, handler: asyncio.Protocol, open_connections: set["_Watched"]) -> None:
        self._handler = handler
        self._open = open_connections
        self._open.add(self)
        self._head: bytes | None = b""
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._start_deadline()
        self._handler.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if self._head is not None:
            self._head = self._head[-3:] + data
            if b"\r\n\r\n" in self._head:
                self._head = None
                self._cancel_deadline()
        self._handler.data_received(data)

    def eof_received(self) -> bool | None:
        return self._handler.eof_received()

    def pause_writing(self) -> None:
        self._start_deadline()
        self._handler.pause_writing()

    def resume_writing(self) -> None:
        self._cancel_deadline()
        self._handler.resume_writing()

    def connection_lost(self, error: Exception | None) -> None:
        self._cancel_deadline()
        self._open.discard(self)
        self._handler.connection_lost(error)

    def _start_deadline(self) -> None:
        self._cancel_deadline()
        loop = asyncio.get_running_loop()
        self._deadline = loop.call_later(STALLED_SECONDS, self._transport.abort)

    def _cancel_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
