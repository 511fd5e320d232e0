"""An async client for dialogue managers: publish utterances, and get labels."""

import math
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any, Self

import msgspec

from stream_tagger.errors import BadInputError, BrokerError
from stream_tagger.events import check_id
from stream_tagger.kafka.connection import Connection, Topics
from stream_tagger.kafka.conversation import Conversation
from stream_tagger.kafka.followers import Followers
from stream_tagger.kafka.publisher import Publisher
from stream_tagger.kafka.reader import reading
from stream_tagger.kafka.requester import Requester
from stream_tagger.kafka.subscription import Subscription
from stream_tagger.tagger import EventLike, checked_event


class Client:
    """Use it with `async with`. Leaving waits until all that was published is delivered.

    Args:
        broker: `HOST:PORT`, or a `Connection` with TLS and SASL settings.
        topics: The topics' names, where they are not the defaults.
        msgpack: Publish events for workers that run with `--format msgpack`.
        timeout: How many seconds a conversation's `tag` waits for a worker.

    Raises:
        BrokerError: On entering, if Kafka cannot be reached.
    """

    def __init__(
        self,
        broker: str | Connection = "localhost:9092",
        *,
        topics: Topics | None = None,
        msgpack: bool = False,
        timeout: float = 30.0,
    ) -> None:
        self._connection = Connection(broker) if isinstance(broker, str) else broker
        self._topics = topics or Topics()
        self._encode = msgspec.msgpack.encode if msgpack else msgspec.json.encode
        self._resources = AsyncExitStack()
        self._failure: BrokerError | None = None
        self._publisher = Publisher(self._connection, self._topics.utterances)
        self._requester = Requester(self._connection, self._topics, self._publisher, timeout)
        self._followers = Followers(lambda: self.subscribe(interims=True))

    async def __aenter__(self) -> Self:
        await self._publisher.start()
        self._resources.push_async_callback(self._publisher.stop)
        self._resources.push_async_callback(self._requester.stop)
        return self

    async def __aexit__(self, *exception: object) -> None:
        async with self._resources:
            self._followers.stop(StopAsyncIteration())
            if exception[0] is None:
                await self.flush()

    def conversation(self, conversation_id: str | int) -> Conversation:
        """Give a handle whose `tag` publishes a turn and waits for its label.

        Handles are cheap: all of a client's share its producer and consumer.

        Raises:
            BadInputError: The id is empty or too long.
        """
        check_id("`conversation_id`", conversation_id)
        if conversation_id == "":
            raise BadInputError("the `conversation_id` is empty")
        return Conversation(str(conversation_id), self._requester, self._followers)

    async def publish(self, event: EventLike, **fields: Any) -> None:
        """Queue one event, without waiting for its label.

        Args:
            event: The text, a dict or an `Utterance`.
            **fields: Fields of `Utterance`. One of the two must give `conversation_id`.

        Raises:
            BadInputError: The event is not valid, or is larger than the topic takes.
            BrokerError: This event, or an earlier one, could not be published.
        """
        utterance = checked_event(event, fields)
        if utterance.conversation_id in (None, ""):
            raise BadInputError("the event needs a `conversation_id`")
        await self.publish_message(self._encode(utterance), str(utterance.conversation_id))

    async def publish_message(
        self, message: bytes | Mapping[str, Any], conversation_id: str, speaker: str | None = None
    ) -> None:
        """Queue a recogniser's message as it is, for workers that run with its `--format`.

        `speaker` names who speaks on this audio stream. It raises as `publish` does.
        """
        self._raise_failure()
        payload = message if isinstance(message, bytes) else msgspec.json.encode(message)
        headers = () if speaker is None else [("speaker", speaker.encode())]
        await self._publisher.send(conversation_id.encode(), payload, headers, self._note_failure)

    async def flush(self) -> None:
        """Wait until the broker has all that was published, or raise `BrokerError`."""
        await self._publisher.flush()
        self._raise_failure()

    def _note_failure(self, error: BrokerError) -> None:
        self._failure = self._failure or error

    def _raise_failure(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure

    async def subscribe(
        self,
        *groups: str,
        name: str | None = None,
        from_start: bool = False,
        interims: bool = False,
    ) -> Subscription:
        """Follow the labels of all conversations, until the client is closed.

        Args:
            *groups: Give only the labels that have a segment in one of these.
            name: Subscribers that share a name divide the conversations between them, and resume
                where they left off. For the labels of your own calls, use `conversation`.
            from_start: Begin with the oldest label that Kafka holds, and not from now.
            interims: Give provisional labels too.

        Raises:
            BrokerError: The label topic is missing or cannot be read.
        """
        topics = [*[self._topics.interims] * interims, self._topics.labels]
        reader = await self._resources.enter_async_context(
            reading(
                self._connection, topics, group=name, seconds_back=math.inf if from_start else 0
            )
        )
        return Subscription(reader, groups, interims)
