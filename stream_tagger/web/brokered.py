"""Labelling by the workers: events go to Kafka, and replies and everyone's labels come back."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from stream_tagger.errors import BrokerError
from stream_tagger.kafka.connection import Connection, Topics
from stream_tagger.kafka.publisher import Publisher
from stream_tagger.kafka.reader import reading
from stream_tagger.kafka.replies import Reply
from stream_tagger.kafka.requester import Requester
from stream_tagger.kafka.subscription import Subscription
from stream_tagger.web.backend import Submission
from stream_tagger.web.calls import LIVE_SECONDS, LiveCalls

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


class BrokerBackend:
    def __init__(self, requester: Requester) -> None:
        self._requester = requester

    async def submit(self, submission: Submission) -> asyncio.Future[Reply]:
        return await self._requester.send(
            submission.payload,
            conversation_id=submission.conversation_id,
            speaker=submission.speaker,
            format=submission.format.name,
        )


@asynccontextmanager
async def connected(
    connection: Connection, topics: Topics, calls: LiveCalls, timeout: float
) -> AsyncIterator[BrokerBackend]:
    """Raises `BrokerError` if Kafka cannot be reached. The topics need not exist yet."""
    publisher = Publisher(connection, topics.utterances)
    requester = Requester(connection, topics, publisher, timeout)
    async with AsyncExitStack() as resources:
        await publisher.start()
        resources.push_async_callback(publisher.stop)
        resources.push_async_callback(requester.stop)
        following = asyncio.create_task(_follow(connection, topics, calls))
        try:
            yield BrokerBackend(requester)
        finally:
            following.cancel()
            await asyncio.wait([following])


async def _follow(connection: Connection, topics: Topics, calls: LiveCalls) -> None:
    reported = ""
    while True:
        try:
            async with reading(
                connection, [topics.interims, topics.labels], seconds_back=LIVE_SECONDS
            ) as reader:
                _log.info("following %s", topics.labels)
                calls.clear()
                labels = Subscription(reader, groups=(), interims=True)
                async for label in labels:
                    calls.add(label, labels.timestamp)
        except BrokerError as error:
            if str(error) != reported:
                _log.warning("%s; trying again", reported := str(error))
            await asyncio.sleep(_RETRY_SECONDS)
