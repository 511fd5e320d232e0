"""What the routes need from whatever does the labelling."""

import asyncio
from typing import Protocol

import msgspec

from stream_tagger.formats import Format, Message
from stream_tagger.kafka.replies import Refusal, Reply


class Submission(msgspec.Struct, gc=False):
    """One checked message, with the bytes that it came as."""

    message: Message
    payload: bytes
    format: Format
    conversation_id: str
    speaker: str | None


class Backend(Protocol):
    async def submit(self, submission: Submission) -> asyncio.Future[Reply]:
        """Queue a message behind those before it. The future gets a reply, never an error."""


def refused(reason: str, kind: str) -> asyncio.Future[Reply]:
    reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
    reply.set_result(Reply(refusal=Refusal(reason, kind)))
    return reply
