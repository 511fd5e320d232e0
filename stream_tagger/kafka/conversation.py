"""A handle for one conversation on Kafka."""

from collections.abc import Mapping
from typing import Any, Self

import msgspec

from stream_tagger.errors import BadInputError, BrokerError
from stream_tagger.formats import load_format
from stream_tagger.kafka.followers import Follower, Followers
from stream_tagger.kafka.requester import TIMEOUT, UNAVAILABLE, Requester
from stream_tagger.labels import Label
from stream_tagger.tagger import EventLike, checked_event


class Conversation:
    """Made by `Client.conversation`. Leaving its `async with` ends the conversation."""

    def __init__(self, conversation_id: str, requester: Requester, followers: Followers) -> None:
        self.id = conversation_id
        self._requester = requester
        self._followers = followers
        self._following: list[Follower] = []
        self._ended = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        if exception[0] is not None:  # do not hold up or hide the error by waiting for a reply
            await self._requester.send(b'{"end_of_conversation":true}', self.id, None, "json")
        elif not self._ended:
            await self.end()
        self._stop_following()

    async def tag(self, event: EventLike, **fields: Any) -> Label | None:
        """Publish one event, and wait for its own label.

        Args:
            event: The text, a dict or an `Utterance`.
            **fields: Fields of `Utterance`, such as `speaker` or `final`.

        Returns:
            The label, or None for an event that is empty, a repeat or context only.

        Raises:
            BadInputError: The event is refused, here or by the worker.
            BrokerError: Kafka cannot be reached, or no worker replied in time.
        """
        utterance = checked_event(event, fields)
        if (
            utterance.conversation_id not in (None, "")
            and str(utterance.conversation_id) != self.id
        ):
            raise BadInputError("the event's `conversation_id` is not this conversation's")
        labels = await self._ask(msgspec.json.encode(utterance), None, "json")
        self._ended = utterance.end_of_conversation
        return labels[-1] if labels else None

    async def tag_message(
        self, message: bytes | str | Mapping[str, Any], format: str, speaker: str | None = None
    ) -> list[Label]:
        """Publish a recogniser's own message, and wait for its labels. Raises as `tag` does.

        Args:
            message: The message as the recogniser sent it.
            format: The recogniser's name, whatever `--format` the workers have.
            speaker: Who speaks on this audio stream.
        """
        if isinstance(message, Mapping):
            message = msgspec.json.encode(message)
        payload = message.encode(errors="surrogatepass") if isinstance(message, str) else message
        self._ended = False
        return await self._ask(payload, speaker, load_format(format).name)

    async def labels(self, *, interims: bool = False) -> Follower:
        """Follow this conversation's labels from now on, whoever publishes its events.

        The iterator stops when the conversation is ended through this handle.
        """
        follower = await self._followers.follow(self.id, interims)
        self._following.append(follower)
        return follower

    async def end(self) -> list[Label]:
        """Free the conversation's state, and give the labels of any words that were still held."""
        try:
            return await self._ask(b'{"end_of_conversation":true}', None, "json")
        finally:
            self._ended = True
            self._stop_following()

    def _stop_following(self) -> None:
        while self._following:
            self._followers.unfollow(self.id, self._following.pop())

    async def _ask(self, payload: bytes, speaker: str | None, format: str) -> list[Label]:
        reply = await (await self._requester.send(payload, self.id, speaker, format))
        if reply.refusal is None:
            return reply.labels
        if reply.refusal.kind in (UNAVAILABLE, TIMEOUT):
            raise BrokerError(reply.refusal.error)
        raise BadInputError(reply.refusal.error, reply.refusal.kind)
