"""Sharing one subscription between the conversations that a process holds."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Self

from stream_tagger.errors import BrokerError, StreamTaggerError
from stream_tagger.kafka.subscription import Subscription
from stream_tagger.labels import Label

MAX_UNREAD_LABELS = 10_000


class Follower:
    """An async iterator of one conversation's labels. A cancelled wait loses nothing."""

    def __init__(self, interims: bool) -> None:
        self._interims = interims
        self._unread: deque[Label] = deque()
        self._changed = asyncio.Event()
        self._outcome: Exception | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Label:
        while not self._unread:
            if self._outcome:
                raise self._outcome
            self._changed.clear()
            await self._changed.wait()
        return self._unread.popleft()

    def add(self, label: Label) -> None:
        if len(self._unread) >= MAX_UNREAD_LABELS:
            self.stop(StreamTaggerError(f"over {MAX_UNREAD_LABELS:,} labels were left unread"))
        if not self._outcome and (label.final or self._interims):
            self._unread.append(label)
            self._changed.set()

    def stop(self, outcome: Exception) -> None:
        self._outcome = self._outcome or outcome
        self._changed.set()


class Followers:
    def __init__(self, subscribe: Callable[[], Awaitable[Subscription]]) -> None:
        self._subscribe = subscribe
        self._starting = asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None
        self._of: dict[str, list[Follower]] = {}

    async def follow(self, conversation_id: str, interims: bool) -> Follower:
        async with self._starting:
            if self._listener is None or self._listener.done():
                self._listener = asyncio.create_task(self._hand_out(await self._subscribe()))
        follower = Follower(interims)
        self._of.setdefault(conversation_id, []).append(follower)
        return follower

    def unfollow(self, conversation_id: str, follower: Follower) -> None:
        follower.stop(StopAsyncIteration())
        self._of[conversation_id].remove(follower)
        if not self._of[conversation_id]:
            del self._of[conversation_id]

    def stop(self, outcome: Exception) -> None:
        if self._listener:
            self._listener.cancel()
        for followers in self._of.values():
            for follower in followers:
                follower.stop(outcome)

    async def _hand_out(self, labels: Subscription) -> None:
        try:
            async for label in labels:
                for follower in self._of.get(label.conversation_id, ()):
                    follower.add(label)
        except BrokerError as error:
            self.stop(error)
