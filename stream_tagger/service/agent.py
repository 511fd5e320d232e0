"""The Faust agent that labels each batch of records and moves their conversations' states.

It reads a Faust channel, not a topic. Faust's own consumer and tables commit past failed sends,
replay into states that are already ahead, and cost several times the model for each event, so the
session fetches and checkpoints with aiokafka and hands the agent a whole batch at a time.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import faust
from aiokafka import ConsumerRecord

from stream_tagger.service.metrics import now_ms
from stream_tagger.service.outbox import Outbox
from stream_tagger.service.processor import Processor

_Batch = tuple[list[ConsumerRecord], asyncio.Future[None]]


class Agent:
    """Each session has its own, so that a send that hangs ends with the session."""

    def __init__(self, processor: Processor, outbox: Outbox) -> None:
        # Only the agent is started: Faust opens no connection, web page or folder of its own.
        self._app = faust.App("stream-tagger", web_enabled=False, loop=asyncio.get_running_loop())
        self._app.finalize()
        self._app.flow_control.resume()
        self._channel: faust.ChannelT[Any] = self._app.channel()
        self._processor = processor
        self._outbox = outbox

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        agent = self._app.agent(self._channel, name="label")(self._label_batches)
        await agent.start()
        try:
            await asyncio.sleep(0)  # lets the agent begin to listen
            yield
        finally:
            await agent.stop()

    async def process(self, records: list[ConsumerRecord]) -> None:
        done = asyncio.get_running_loop().create_future()
        batch: Any = records, done  # a channel takes any value, despite its types
        await self._channel.put(batch)
        await asyncio.shield(done)

    async def _label_batches(self, batches: faust.StreamT[_Batch]) -> None:
        async for records, done in batches:
            try:
                self._processor.apply(records, now_ms())
                await self._outbox.send()
                done.set_result(None)
            except Exception as error:  # Faust would skip the batch and go on
                done.set_exception(error)
