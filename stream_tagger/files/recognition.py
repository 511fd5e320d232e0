"""Telling what a file holds from its first lines, and whose JSON it is from its typed shape."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from stream_tagger.errors import StreamTaggerError
from stream_tagger.events import Utterance
from stream_tagger.files.source import Found, Passage, split_lines
from stream_tagger.formats import EVENTS, RECOGNISERS, load_format

_STARTS_AS_JSON = re.compile(
    rb'(?:\xef\xbb\xbf)?(?:data:)?[\s\[]*+(?:\{\s*+(?:["}]|\Z)|\]?\s*\Z)|\w+=\S*TranscriptionEvent='
)
_OBJECT_AT_MARGIN = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?\{")
_COMPARED_MESSAGES = 20
_MOST_UNDECIDED_MESSAGES = 2000
_MOST_UNDECIDED_BYTES = 64_000_000
_SAMPLED_LINES = 60


def kind_of(head: bytes, named_kind: str) -> str:
    """Give the `--format` that the start of a file calls for.

    Args:
        head: The bytes that can be had without waiting.
        named_kind: What the name says: `text`, or `json` for an extension that says nothing.
    """
    if _STARTS_AS_JSON.match(head) and (named_kind == "json" or b"{" in head or b"=" in head):
        return "json"
    if head.startswith(b"PK\x03\x04"):
        return "docx"
    if named_kind == "json" and re.search(rb"(?m)^[ \t]*+(?:data: )?\{", head):
        return "json"
    return _kind_of_text(split_lines(head)[:_SAMPLED_LINES], named_kind)


def _kind_of_text(lines: list[str], named_kind: str) -> str:
    from stream_tagger.files import cues, plain_text, tables

    if lines[0].startswith("WEBVTT") or any(
        ":" in line and cues.TIMING.match(line) for line in lines
    ):
        return "vtt"
    if any(map(tables.is_plainly_a_header, lines[: tables.TITLE_LINES])):
        return "csv"
    if named_kind == "text":
        return "text"
    # With no name to go by, prose counts only if it is plainly a transcript.
    found = [item for _, item in plain_text.utterances([(1, Passage(1, lines))])]
    turns = [item for item in found if isinstance(item, Utterance)]
    marked = sum(turn.speaker is not None or turn.start is not None for turn in turns)
    return "text" if marked > 1 and 2 * marked > len(turns) else "json"


class Recognition(NamedTuple):
    name: str
    """`json`, `chat` or a recogniser."""
    payloads: Iterator[Found[bytes]]
    """All of them, including those that were looked at."""


def recognise(payloads: Iterator[Found[bytes]], head: bytes) -> Recognition:
    """Find the format that fits the most of a file's first messages.

    It compares as many as `head` shows to have arrived, and reads on only while formats tie.

    Raises:
        StreamTaggerError: Several recognisers fit equally well, and would read it differently.
    """
    arrived = min(len(_OBJECT_AT_MARGIN.findall(head)), _COMPARED_MESSAGES)
    seen: list[Found[bytes]] = []
    tally, size = _Tally(), 0
    for found in payloads:
        seen.append(found)
        if isinstance(found[1], bytes):
            tally.add(found[1])
            size += len(found[1])
        if len(seen) >= arrived and tally.is_decided():
            break
        hopeless = len(seen) >= _COMPARED_MESSAGES and not tally.leaders() and not tally.neutral
        if hopeless or len(seen) >= _MOST_UNDECIDED_MESSAGES or size >= _MOST_UNDECIDED_BYTES:
            break
    leaders = tally.leaders()
    if len(leaders) > 1 and not tally.is_decided() and "json" not in leaders:
        raise StreamTaggerError(
            f"the messages fit more than one recogniser: set --format to {' or '.join(leaders)}"
        )
    return Recognition(leaders[0] if leaders else "json", chain(seen, payloads))


class _Tally:
    """Counts the messages that each format fits. Recognisers are imported only if needed."""

    def __init__(self) -> None:
        self.neutral = 0
        """Messages that any format may have: the bot's turns, ends of calls, and `{}`."""
        self._fits: Counter[str] = Counter()
        self._bare_texts = 0
        self._has_speech = False

    def add(self, payload: bytes) -> None:
        event = EVENTS.fit(payload)
        if payload.strip() == b"{}" or (
            isinstance(event, Utterance) and (event.context_only or event.text is None)
        ):
            self.neutral += 1
        elif isinstance(event, Utterance):
            self._add_event(event, payload)
        else:
            self._add_other(payload)

    def _add_event(self, event: Utterance, payload: bytes) -> None:
        self._has_speech |= bool(event.text)
        self._fits["json"] += 1
        if event.speaker is None:
            self._fits["chat"] += _is_chat(payload)
            self._bare_texts += event == Utterance(event.text)

    def _add_other(self, payload: bytes) -> None:
        names = [name for name in RECOGNISERS if load_format(name).fit(payload) is not None]
        self._fits.update(names)
        if not names:
            self._fits["chat"] += _is_chat(payload)

    def leaders(self) -> list[str]:
        """The best fits, in order of preference."""
        scores = +self._fits
        if "chat" in scores:  # it reads events too
            scores["chat"] = max(scores["chat"], scores["json"])
        for name in ("vosk", "whisper", "openai"):  # these also send a `text` and nothing else
            if name in scores:
                scores[name] += self._bare_texts
        best = max(scores.values(), default=0)
        return [name for name in ("chat", "json", *RECOGNISERS) if best and scores[name] == best]

    def is_decided(self) -> bool:
        leaders = self.leaders()
        if "chat" in leaders:
            return True
        if "json" in leaders:
            return self._has_speech
        # Whisper and OpenAI share the variants that they both fit.
        return len(leaders) == 1 or leaders == ["whisper", "openai"]


def _is_chat(payload: bytes) -> bool:
    from stream_tagger.files import chat_logs

    return chat_logs.is_chat(payload)
