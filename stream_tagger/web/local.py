"""Labelling in the gateway's own process, in one batch for all that arrived together."""

import asyncio
import logging
import secrets
import time
from collections import OrderedDict
from collections.abc import Iterator

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.formats import EVENTS, Format, Message
from stream_tagger.formats.recognised import Held, VendorMessage
from stream_tagger.kafka.replies import Refusal, Reply
from stream_tagger.tagger import Tagger
from stream_tagger.web.backend import Submission, refused

_BATCH_MESSAGES = 1024
_BATCH_BYTES = 100_000
_log = logging.getLogger(__name__)


class _Numbered(VendorMessage, gc=False):
    """A recogniser's message, or with None the words that its format holds, with a `meta`."""

    message: VendorMessage | None
    format: Format
    number: int

    def utterances(self, held: Held, leg: str | None) -> Iterator[Utterance]:
        message = self.message
        for event in (
            self.format.release(held) if message is None else message.utterances(held, leg)
        ):
            event.meta = self.number
            yield event


class _Open(msgspec.Struct, gc=False):
    last_seen: float
    recogniser: Format | None = None


class LocalBackend:
    def __init__(self, tagger: Tagger, idle_seconds: float, max_conversations: int) -> None:
        self._tagger = tagger
        self._idle_seconds = idle_seconds
        self._max_conversations = max_conversations
        self._loop = asyncio.get_running_loop()
        self._id_prefix = secrets.token_hex(4) + "-"  # the tagger counts from 1 at every start
        self._open: OrderedDict[str, _Open] = OrderedDict()
        self._batch: list[tuple[Message, str, str | None]] = []
        self._bytes = 0
        self._replies: list[asyncio.Future[Reply]] = []
        self._metas: list[object] = []
        self._numbers: list[int] = []
        """For each message of the batch, the reply that it belongs to."""

    async def submit(self, submission: Submission) -> asyncio.Future[Reply]:
        message, conversation = submission.message, submission.conversation_id
        ends = isinstance(message, Utterance) and message.end_of_conversation
        known = self._open.pop(conversation, None)
        if known is None and not ends and not self._has_room():
            return refused(
                f"{self._max_conversations:,} conversations are open, which is the limit "
                "(--max-conversations): end some",
                "busy",
            )
        known = known or _Open(0)
        if not ends:
            known.last_seen = time.monotonic()
            self._open[conversation] = known

        # A label does not say which message it came from, so `meta` carries that.
        number = len(self._replies)
        if isinstance(message, Utterance):
            if ends and known.recogniser:
                self._batch.append((_Numbered(None, known.recogniser, number), conversation, None))
                self._numbers.append(number)
            self._metas.append(message.meta)
            message.meta = number
        else:
            if submission.format.release is not EVENTS.release:
                known.recogniser = submission.format
            self._metas.append(None)
            message = _Numbered(message, submission.format, number)
        self._batch.append((message, conversation, submission.speaker))
        self._numbers.append(number)

        reply: asyncio.Future[Reply] = self._loop.create_future()
        self._replies.append(reply)
        self._bytes += len(submission.payload)
        if not number:
            self._loop.call_soon(self._label_batch)
        if number >= _BATCH_MESSAGES or self._bytes >= _BATCH_BYTES:
            await asyncio.sleep(0)  # so that one large request takes turns with the others
        return reply

    def _has_room(self) -> bool:
        expired = time.monotonic() - self._idle_seconds
        while self._open and next(iter(self._open.values())).last_seen < expired:
            self._open.popitem(last=False)
        return len(self._open) < self._max_conversations

    def _label_batch(self) -> None:
        batch, numbers, metas, futures = self._batch, self._numbers, self._metas, self._replies
        self._batch, self._numbers, self._metas, self._replies, self._bytes = [], [], [], [], 0
        replies = [Reply() for _ in futures]

        def refuse(index: int, error: BadInputError) -> None:
            replies[numbers[index]].refusal = Refusal(str(error), error.kind)

        try:
            for label in self._tagger.process(batch, refuse):
                replies[label.meta].labels.append(label)
                label.id, label.meta = self._id_prefix + label.id, metas[label.meta]
        except Exception as error:  # every event still gets a reply
            _log.error("labelling failed", exc_info=error)
            failure = Refusal(f"labelling failed ({type(error).__name__})", "internal")
            replies = [Reply(refusal=failure)] * len(futures)
        for future, reply in zip(futures, replies, strict=True):
            if not future.done():
                future.set_result(reply)
