"""The Faust agent that labels each batch of records and moves their conversations' states.

It reads a Faust channel, not a topic. Faust's own consumer and tables commit past failed sends,
replay into states that are already ahead, and cost several times the model for each event, so the
session fetches and checkpoints with aiokafka and hands the agent a whole batch at a time.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import faust
from aiokafka import ConsumerRecord

from stream_tagger.service.metrics import now_ms
from stream_tagger.service.processor import Processor


class _Batch(NamedTuple):
    processor: Processor
    records: list[ConsumerRecord]
    done: asyncio.Future[None]


async def _label_batches(batches: faust.StreamT[_Batch]) -> None:
    async for processor, records, done in batches:
        if done.cancelled():  # its session has failed
            continue
        try:
            processor.apply(records, now_ms())
            done.set_result(None)
        except Exception as error:  # Faust would skip the batch and go on
            done.set_exception(error)


class Agent:
    def __init__(self, channel: faust.ChannelT[Any]) -> None:
        self._channel = channel

    async def process(self, processor: Processor, records: list[ConsumerRecord]) -> None:
        done = asyncio.get_running_loop().create_future()
        # A channel takes any value, despite its types.
        batch: Any = _Batch(processor, records, done)
        await self._channel.put(batch)
        await done


@asynccontextmanager
async def running_agent() -> AsyncIterator[Agent]:
    """Only the agent is started: Faust opens no connection, web page or folder of its own."""
    app = faust.App("stream-tagger", web_enabled=False, loop=asyncio.get_running_loop())
    app.finalize()
    app.flow_control.resume()
    channel = app.channel()
    agent = app.agent(channel, name="label")(_label_batches)
    await agent.start()
    try:
        await asyncio.sleep(0)  # lets the agent begin to listen
        yield Agent(channel)
    finally:
        await agent.stop()
