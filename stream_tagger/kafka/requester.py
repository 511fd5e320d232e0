"""Publishing a record and waiting for the workers' reply to it, on one shared consumer."""

import asyncio
import itertools
import secrets
from contextlib import AsyncExitStack, suppress

import msgspec

from stream_tagger.errors import BadInputError, BrokerError
from stream_tagger.kafka.connection import Connection, Topics
from stream_tagger.kafka.publisher import Publisher
from stream_tagger.kafka.reader import Reader, reading
from stream_tagger.kafka.replies import FORMAT_HEADER, REPLY_HEADER, Refusal, Reply, reply_topic

UNAVAILABLE, TIMEOUT = "unavailable", "timeout"
"""The kinds of refusal that are no fault of the message."""

_decode_reply = msgspec.json.Decoder(Reply).decode
_RETRY_SECONDS = 1.0


class Requester:
    def __init__(
        self, connection: Connection, topics: Topics, publisher: Publisher, timeout: float
    ) -> None:
        self._connection = connection
        self._topic = reply_topic(topics)
        self._publisher = publisher
        self._timeout = timeout
        self._resources = AsyncExitStack()
        self._starting = asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None
        prefix = secrets.token_hex(8).encode()
        self._ids = (b"%b-%d" % (prefix, number) for number in itertools.count())
        self._awaited: dict[bytes, tuple[asyncio.Future[Reply], asyncio.TimerHandle]] = {}
        self._outage, self._retry_at = Refusal("", UNAVAILABLE), 0.0

    async def send(
        self, payload: bytes, conversation_id: str, speaker: str | None, format: str
    ) -> asyncio.Future[Reply]:
        """Queue a record behind those before it. The future always gets a reply, never an error."""
        loop, reply_id = asyncio.get_running_loop(), next(self._ids)
        reply: asyncio.Future[Reply] = loop.create_future()
        late = Refusal(
            f"no worker replied in {self._timeout:g} s; the event may still be labelled later",
            TIMEOUT,
        )
        self._awaited[reply_id] = (
            reply,
            loop.call_later(self._timeout, self._refuse, reply_id, late),
        )
        if loop.time() < self._retry_at:  # so that a long batch does not wait once for each event
            self._refuse(reply_id, self._outage)
            return reply
        headers = [(REPLY_HEADER, reply_id), (FORMAT_HEADER, format.encode())]
        if speaker is not None:
            headers.append(("speaker", speaker.encode()))

        def failed(error: BrokerError) -> None:
            self._refuse(reply_id, Refusal(str(error), UNAVAILABLE))

        try:
            async with asyncio.timeout(self._timeout):
                await self.listen()
                await self._publisher.send(conversation_id.encode(), payload, headers, failed)
        except BadInputError as error:
            self._refuse(reply_id, Refusal(str(error), error.kind))
        except (BrokerError, TimeoutError) as error:
            self._outage = Refusal(str(error) or "Kafka does not answer", UNAVAILABLE)
            self._retry_at = loop.time() + _RETRY_SECONDS
            self._refuse(reply_id, self._outage)
        return reply

    async def listen(self) -> None:
        """Start reading the replies, unless that is under way. Raises `BrokerError`."""
        async with self._starting:
            if self._listener is None or self._listener.done():
                await self._resources.aclose()
                reader = await self._resources.enter_async_context(
                    reading(self._connection, [self._topic])
                )
                self._listener = asyncio.create_task(self._hand_out(reader))

    async def stop(self) -> None:
        if self._listener:
            self._listener.cancel()
        self._refuse_all("the client was closed before the reply came")
        await self._resources.aclose()

    async def _hand_out(self, reader: Reader) -> None:
        try:
            while True:
                await reader.fill()
                while taken := reader.take():
                    record, _ = taken
                    if record.key in self._awaited:
                        with suppress(ValueError):
                            self._settle(record.key, _decode_reply(record.value or b""))
        except BrokerError as error:
            self._refuse_all(str(error))

    def _refuse_all(self, reason: str) -> None:
        for reply_id in list(self._awaited):
            self._refuse(reply_id, Refusal(reason, UNAVAILABLE))

    def _refuse(self, reply_id: bytes, refusal: Refusal) -> None:
        self._settle(reply_id, Reply(refusal=refusal))

    def _settle(self, reply_id: bytes, reply: Reply) -> None:
        if awaited := self._awaited.pop(reply_id, None):
            future, timer = awaited
            timer.cancel()
            if not future.done():
                future.set_result(reply)
