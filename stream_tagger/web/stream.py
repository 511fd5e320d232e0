"""The WebSocket: one reply for each message, in order, however fast or slow the client is."""

import asyncio
from collections import deque
from contextlib import suppress

import msgspec
from aiohttp import WSMsgType, web

from stream_tagger.web.channel import Channel, Replies
from stream_tagger.web.settings import MAX_MESSAGE_BYTES, MAX_UNANSWERED_MESSAGES

_PING_SECONDS = 25
_DATA = (WSMsgType.TEXT, WSMsgType.BINARY)
_encode = msgspec.json.Encoder().encode


class Stream:
    """Reading runs ahead of the replies, but only so far. Then TCP holds the client back."""

    def __init__(self, socket: web.WebSocketResponse, channel: Channel) -> None:
        self._socket = socket
        self._channel = channel
        self._unanswered: deque[tuple[Replies, int]] = deque()
        self._unanswered_bytes = 0
        self._arrived, self._answered = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        writer, pinger = asyncio.create_task(self._write()), asyncio.create_task(self._ping())
        writer.add_done_callback(lambda _: self._answered.set())
        try:
            while not writer.done():
                if (
                    len(self._unanswered) >= MAX_UNANSWERED_MESSAGES
                    or self._unanswered_bytes >= MAX_MESSAGE_BYTES
                ):
                    self._answered.clear()
                    await self._answered.wait()
                    continue
                kind, data, _ = await self._socket.receive()
                if kind not in _DATA:
                    return
                payload = data.encode() if isinstance(data, str) else bytes(data)
                self._unanswered.append((await self._channel.accept(payload), len(payload)))
                self._unanswered_bytes += len(payload)
                self._arrived.set()
        finally:
            writer.cancel()
            pinger.cancel()

    async def _ping(self) -> None:
        """Keep proxies from closing a quiet socket, and let TCP find a peer that is gone.

        aiohttp's own heartbeat would reset a timer for every message.
        """
        with suppress(ConnectionError):
            while True:
                await asyncio.sleep(_PING_SECONDS)
                await self._socket.ping()

    async def _write(self) -> None:
        while True:
            await self._arrived.wait()
            while self._unanswered:
                replies, size = self._unanswered[0]
                reply = _encode(await self._channel.outcome(replies))
                try:
                    await self._socket.send_frame(reply, WSMsgType.TEXT)
                except ConnectionError:
                    return
                self._unanswered.popleft()
                self._unanswered_bytes -= size
                self._answered.set()
            self._arrived.clear()
