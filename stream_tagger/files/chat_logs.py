"""Logs of `role` and `content`, as chat APIs and voice-agent frameworks keep them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.files.columns import column_names
from stream_tagger.files.source import Found, Notice

_Record = dict[str, Any]

_TEXT_KEYS = ("text", "content", "message", "utterance")
_LISTS = (
    *("messages", "items", "turns", "history", "conversation", "dialogue", "utterances"),
    *("transcript", "transcript_object"),
)
_NOT_SPEAKERS = ("system", "developer", "tool", "function", "tool_calls", "tool_call_result")
_NOT_MESSAGES = ("function_call", "function_call_output", "agent_handoff", "agent_config_update")
_decode = msgspec.json.Decoder(_Record).decode


@lru_cache(maxsize=64)
def _keys(keys: tuple[str, ...]) -> dict[str, str]:
    """Give the record's own key for each standard name."""
    return dict(zip(column_names(keys), keys, strict=False))


def _is_turn(record: object) -> bool:
    if not isinstance(record, dict) or "speaker" not in _keys(tuple(record)):
        return False
    speaker = record[_keys(tuple(record))["speaker"]]
    return isinstance(speaker, str | int) and any(key in record for key in _TEXT_KEYS)


def _turns(record: _Record) -> list[Any] | None:
    lists = (record[key] for key in _LISTS if isinstance(record.get(key), list))
    return next((turns for turns in lists if any(map(_is_turn, turns))), None)


def is_chat(payload: bytes) -> bool:
    """Whether an object is a turn or a list of turns that would be misread as an event."""
    try:
        record = _decode(payload)
    except (ValueError, RecursionError):
        return False
    if "text" in record:  # an event's other fields are ignored, unless they plainly say who spoke
        named = _keys(tuple(record)).get("speaker", "speaker")
        plainly = named.lower().startswith(("role", "speaker", "participant"))
        return (named != "speaker" and plainly and _is_turn(record)) or bool(_turns(record))
    return _is_turn(record) or _turns(record) is not None


def payloads(objects: Iterable[Found[bytes]]) -> Iterator[Found[bytes | Notice]]:
    """Give each turn as one of our events. Any other object is handed on as it is."""
    follows_a_list = False
    for number, payload in objects:
        try:
            record = _decode(payload) if isinstance(payload, bytes) else None
        except (ValueError, RecursionError):
            record = None
        if record is None:
            yield number, payload
        elif (turns := _turns(record)) is None:
            yield from ((number, event) for event in _event(record, None))
        else:
            conversation = _conversation(record)
            if follows_a_list and conversation is None:
                yield number, b'{"end_of_conversation":true}'
            follows_a_list = True
            yield from ((number, event) for turn in turns for event in _event(turn, conversation))


def _conversation(record: _Record) -> object:
    named = record.get(_keys(tuple(record)).get("conversation_id", "conversation_id"))
    return named if isinstance(named, str | int) else None


def _event(record: object, conversation: object) -> Iterator[bytes | Notice | BadInputError]:
    if not isinstance(record, dict):
        yield BadInputError("an entry in the list of turns is not an object")
        return
    role, kind = str(record.get("role")).strip().lower(), record.get("type")
    if role in _NOT_SPEAKERS or kind in _NOT_MESSAGES:
        what = role if role in _NOT_SPEAKERS else kind
        yield Notice(f"left out a `{what}` entry, which is not speech")
        return
    event = {**record, "words": None}
    if _is_turn(record):
        content = next((record[key] for key in _TEXT_KEYS if record.get(key) is not None), "")
        event["text"] = _words(content)
        event["speaker"] = record[_keys(tuple(record))["speaker"]]
        event["conversation_id"] = _conversation(record) or conversation
    elif record.get("tool_calls"):
        return
    try:
        yield msgspec.json.encode(event)
    except RecursionError:
        yield BadInputError("the message is nested too deeply", "too_large")


def _words(content: object) -> object:
    """Content may be a list of strings, or of parts with a `text` or a `transcript`."""
    if not isinstance(content, list):
        return content
    parts = (p.get("text") or p.get("transcript") if isinstance(p, dict) else p for p in content)
    return " ".join(part for part in parts if isinstance(part, str))
