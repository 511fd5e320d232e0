"""The calls that were heard lately, kept within a fixed amount of memory for the page."""

import itertools
import time
from collections import OrderedDict, deque
from collections.abc import Iterator

import msgspec

from stream_tagger.labels import Label
from stream_tagger.turns import Speaker
from stream_tagger.web.summary import Summary, summarise

LIVE_SECONDS = 300
MAX_CALLS = 10_000
MAX_TURNS = 1000
MAX_BYTES = 100_000_000
_MAX_INTERIMS = 8
_PREVIEW_CHARACTERS = 120


class CallRow(msgspec.Struct):
    """One line in the list of calls."""

    conversation_id: str
    turns: int
    silent_seconds: int
    group: str
    """Of the latest label."""
    preview: str | None
    """The start of the latest final's text."""


class CallList(msgspec.Struct):
    live: int
    matching: int
    calls: list[CallRow]
    """The call that began last comes first."""


class CallView(msgspec.Struct):
    revision: int
    """Changes with every label of the call."""
    began: int
    """Changes when a new call takes the same id."""
    turns: list[Label]
    interims: list[Label]
    """The latest provisional label of each speaker whose final has not come yet."""
    summary: Summary


class _Call(msgspec.Struct):
    began: int
    latest: Label
    revision: int = 0
    last_heard: float = 0
    size: int = 0
    turns: deque[Label] = msgspec.field(default_factory=deque)
    interims: dict[Speaker, Label] = {}
    groups: set[str] = set()


def _size(label: Label) -> int:
    """Roughly the bytes that a label takes in memory."""
    return 800 + 2 * len(label.text or "") + 400 * len(label.segments)


class LiveCalls:
    def __init__(self) -> None:
        self._calls: OrderedDict[str, _Call] = OrderedDict()
        self._size = 0
        # Starting from the clock keeps a page's revision from matching after a restart.
        self._revisions = itertools.count(time.time_ns() // 1000)

    def clear(self) -> None:
        self._calls.clear()
        self._size = 0

    def add(self, label: Label, timestamp: float) -> None:
        label.meta = None
        revision = next(self._revisions)
        call = self._calls.pop(label.conversation_id, None)
        self._size -= call.size if call else 0
        if call is None or (call.turns and label.seq == 0):
            call = _Call(began=revision, latest=label)
        call.latest, call.revision, call.last_heard = label, revision, timestamp
        if replaced := call.interims.pop(label.speaker, None):
            call.size -= _size(replaced)
        if label.final:
            call.turns.append(label)
            call.groups.update(segment.group for segment in label.segments)
        else:
            call.interims[label.speaker] = label
        call.size += _size(label)
        if len(call.turns) > MAX_TURNS:
            call.size -= _size(call.turns.popleft())
        if len(call.interims) > _MAX_INTERIMS:
            call.size -= _size(call.interims.pop(next(iter(call.interims))))
        self._calls[label.conversation_id] = call
        self._size += call.size
        self._drop_oldest()

    def listing(self, search: str, group: str, limit: int) -> CallList:
        """List the calls whose id contains `search` and that have had an act of `group`."""
        self._drop_oldest()
        matching = sorted(self._matching(search.casefold(), group), key=lambda call: -call.began)
        now = time.time()
        rows = [
            CallRow(
                conversation_id=call.latest.conversation_id,
                turns=call.turns[-1].seq + 1 if call.turns else 0,
                silent_seconds=max(int(now - call.last_heard), 0),
                group=call.latest.group,
                preview=(call.turns[-1].text or "")[:_PREVIEW_CHARACTERS] if call.turns else None,
            )
            for call in matching[:limit]
        ]
        return CallList(live=len(self._calls), matching=len(matching), calls=rows)

    def revision(self, conversation_id: str) -> int | None:
        call = self._calls.get(conversation_id)
        return call.revision if call else None

    def view(self, conversation_id: str, first_seq: int) -> CallView:
        call = self._calls[conversation_id]
        return CallView(
            revision=call.revision,
            began=call.began,
            turns=[turn for turn in call.turns if turn.seq >= first_seq],
            interims=list(call.interims.values()),
            summary=summarise(call.turns),
        )

    def _matching(self, search: str, group: str) -> Iterator[_Call]:
        for conversation_id, call in self._calls.items():
            if (not group or group in call.groups) and search in conversation_id.casefold():
                yield call

    def _drop_oldest(self) -> None:
        expired = time.time() - LIVE_SECONDS
        while self._calls and (
            len(self._calls) > MAX_CALLS
            or self._size > MAX_BYTES
            or next(iter(self._calls.values())).last_heard < expired
        ):
            self._size -= self._calls.popitem(last=False)[1].size
