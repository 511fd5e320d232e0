"""One request or socket: its messages go to the backend, and their replies come back as JSON."""

import asyncio
import secrets
from collections.abc import Mapping

import msgspec

from stream_tagger.errors import BadInputError, StreamTaggerError
from stream_tagger.events import Utterance, check_id
from stream_tagger.formats import EVENTS, load_format
from stream_tagger.intake import conversation_of
from stream_tagger.kafka.replies import Refusal, Reply
from stream_tagger.labels import Label
from stream_tagger.web.backend import Backend, Submission, refused
from stream_tagger.web.settings import MAX_EVENTS_A_MESSAGE

Outcome = Label | Refusal | None
Replies = asyncio.Future[Reply] | list[asyncio.Future[Reply]]
"""A list where the message was an array of events."""

_PARAMETERS = ("conversation_id", "speaker", "format", "token")
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Channel:
    """`query` may give the `format`, and the `conversation_id` and `speaker` to assume.

    Events that name no conversation share one of the channel's own, which ends with it.

    Raises:
        BadInputError: The query is not valid.
    """

    def __init__(self, backend: Backend, query: Mapping[str, str], default_format: str) -> None:
        if unknown := query.keys() - _PARAMETERS:
            raise BadInputError(
                f"there is no parameter {min(unknown)[:40]!r}: use {', '.join(_PARAMETERS)}"
            )
        try:
            self._format = load_format(query.get("format", default_format).lower())
        except StreamTaggerError as error:
            raise BadInputError(str(error)) from None
        if self._format.name == "msgpack":
            raise BadInputError("the gateway takes JSON, not msgpack")
        for name in ("conversation_id", "speaker"):
            check_id(f"`{name}`", query.get(name))
        self._backend = backend
        self._speaker = query.get("speaker") or None
        self._own = f"web-{secrets.token_hex(8)}"
        self._assumed = query.get("conversation_id") or self._own
        self._own_is_open = False

    async def accept(self, payload: bytes) -> Replies:
        """Queue one message, or each event of an array."""
        if self._format is not EVENTS or not payload.lstrip().startswith(b"["):
            return await self._submit(payload)
        try:
            events = _split_array(payload)
        except ValueError as error:
            return refused(str(error), "malformed")
        except RecursionError:
            return refused("the message is nested too deeply", "too_large")
        if len(events) > MAX_EVENTS_A_MESSAGE:
            return refused(
                f"the array is past the limit of {MAX_EVENTS_A_MESSAGE:,} events", "too_large"
            )
        return [await self._submit(bytes(event)) for event in events]

    async def outcome(self, replies: Replies) -> Outcome | list[Outcome] | list[Label]:
        """Give a label, None or a refusal for each event; a recogniser's message gets a list."""
        if isinstance(replies, list):
            return [_of_event(await reply) for reply in replies]
        reply = await replies
        return _of_event(reply) if self._format is EVENTS else reply.refusal or reply.labels

    async def close(self) -> list[Label]:
        """End the channel's own conversation, and give the labels of any words still held."""
        if not self._own_is_open:
            return []
        end = Utterance(conversation_id=self._own, end_of_conversation=True)
        reply = await self._submit(msgspec.json.encode(end))
        return [] if self._format is EVENTS else (await reply).labels

    async def _submit(self, payload: bytes) -> asyncio.Future[Reply]:
        try:
            message = self._format.decode(payload)
        except BadInputError as error:
            return refused(str(error), error.kind)
        conversation = conversation_of(message, self._assumed)
        self._own_is_open |= conversation == self._own
        return await self._backend.submit(
            Submission(message, payload, self._format, conversation, self._speaker)
        )


def _of_event(reply: Reply) -> Outcome:
    return reply.refusal or (reply.labels[-1] if reply.labels else None)
