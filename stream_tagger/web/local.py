"""Labelling in the gateway's own process, in one batch for all that arrived together."""

import asyncio
import logging
import secrets
import time
from collections import OrderedDict
from collections.abc import Iterator

from stream_tagger.errors import BadInputError
from stream_tagger.events import Utterance
from stream_tagger.formats.recognised import Held, VendorMessage
from stream_tagger.kafka.replies import Refusal, Reply
from stream_tagger.tagger import Incoming, Tagger
from stream_tagger.web.backend import Submission, refused

_BATCH_MESSAGES = 1024
_BATCH_BYTES = 100_000
_log = logging.getLogger(__name__)


class _Numbered(VendorMessage, gc=False, kw_only=True):
    """A recogniser's message whose events get a number as their `meta`."""

    message: VendorMessage
    number: int

    def utterances(self, held: Held, leg: str | None) -> Iterator[Utterance]:
        for event in self.message.utterances(held, leg):
            event.meta = self.number
            yield event


class LocalBackend:
    def __init__(self, tagger: Tagger, idle_seconds: float, max_conversations: int) -> None:
        self._tagger = tagger
        self._idle_seconds = idle_seconds
        self._max_conversations = max_conversations
        self._loop = asyncio.get_running_loop()
        self._id_prefix = secrets.token_hex(4) + "-"  # the tagger counts from 1 at every start
        self._open: OrderedDict[str, float] = OrderedDict()
        """When each open conversation was last heard."""
        self._batch: list[Incoming] = []
        self._bytes = 0
        self._replies: list[asyncio.Future[Reply]] = []
        self._metas: list[object] = []
        self._ends: dict[str, list[int]] = {}
        """The numbers of the batch's messages that end each conversation."""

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

        # A label does not say which message it came from, so `meta` carries that.
        number = len(self._replies)
        if isinstance(message, Utterance):
            self._metas.append(message.meta)
            message.meta = number
        else:
            self._metas.append(None)
            message = _Numbered(message=message, number=number)
        self._batch.append(Incoming(message, conversation, submission.speaker))
        if ends:
            self._ends.setdefault(conversation, []).append(number)
        else:
            self._open[conversation] = time.monotonic()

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
        while self._open and next(iter(self._open.values())) < expired:
            self._open.popitem(last=False)
        return len(self._open) < self._max_conversations

    def _label_batch(self) -> None:
        batch, ends, metas, futures = self._batch, self._ends, self._metas, self._replies
        self._batch, self._ends, self._metas, self._replies, self._bytes = [], {}, [], [], 0
        replies = [Reply() for _ in futures]

        def refuse(index: int, error: BadInputError) -> None:
            replies[index].refusal = Refusal(str(error), error.kind)

        try:
            latest = -1
            for label in self._tagger.process(batch, refuse):
                number = label.meta
                if number is None:  # held words, released by an end or by the idle timeout
                    later_ends = (n for n in ends.get(label.conversation_id, ()) if n > latest)
                    if (number := next(later_ends, None)) is None:
                        continue
                else:
                    latest, label.meta = number, metas[number]
                label.id = self._id_prefix + label.id
                replies[number].labels.append(label)
        except Exception as error:  # every event still gets a reply
            _log.error("labelling failed", exc_info=error)
            failure = Refusal(f"labelling failed ({type(error).__name__})", "internal")
            replies = [Reply(refusal=failure)] * len(futures)
        for future, reply in zip(futures, replies, strict=True):
            if not future.done():
                future.set_result(reply)
