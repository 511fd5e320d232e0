"""What goes in: the utterance event and its limits."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from stream_tagger.errors import BadInputError
from stream_tagger.turns import Speaker

MAX_MESSAGE_BYTES = 64_000_000
MAX_TEXT_CHARACTERS = 100_000
MAX_ID_CHARACTERS = 512
MAX_META_BYTES = 64_000
MAX_META_DEPTH = 32

# The bounds refuse NaN and infinity, which msgpack can carry.
Seconds = Annotated[float, Meta(ge=-1e15, le=1e15)]


class Word(msgspec.Struct, gc=False, omit_defaults=True):
    text: str
    start: Seconds | None = None
    end: Seconds | None = None


class Utterance(msgspec.Struct, gc=False, omit_defaults=True):
    """One result from a speech recogniser."""

    text: str | None = None
    conversation_id: str | int | None = None
    speaker: Speaker = None
    final: bool = True
    utterance_id: str | int | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    words: list[Word] | None = None
    context_only: bool = False
    end_of_conversation: bool = False
    meta: Any = None

    def repeat_key(self) -> str | int | None:
        """What a repeat of this event from the same speaker would share with it."""
        return self.utterance_id


def check(event: Utterance) -> None:
    """Raise `BadInputError` if the event lacks its text or passes a limit."""
    if event.text is None:
        if not event.end_of_conversation:
            raise BadInputError("the field `text` is missing")
    elif len(event.text) > MAX_TEXT_CHARACTERS:
        raise _too_large("`text`", f"{MAX_TEXT_CHARACTERS:,} characters")
    check_id("`conversation_id`", event.conversation_id)
    check_id("`speaker`", event.speaker)
    check_id("`utterance_id`", event.utterance_id)
    if event.meta is not None:
        check_meta(event.meta)


def check_id(field: str, value: str | int | None) -> None:
    """Raise `BadInputError`, naming `field`, if the id is too long or too large."""
    if isinstance(value, str):
        if len(value) > MAX_ID_CHARACTERS:
            raise _too_large(field, f"{MAX_ID_CHARACTERS} characters")
    elif value is not None and not -(2**63) <= value < 2**64:
        raise _too_large(field, "64 bits")


def check_meta(meta: object) -> None:
    """Raise `BadInputError` if `meta` is too large or deep, or cannot be written as JSON."""
    level = [meta]
    for _ in range(MAX_META_DEPTH + 1):
        containers = [value for value in level if isinstance(value, dict | list | tuple)]
        if not containers:
            break
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    else:
        raise _too_large("`meta`", f"{MAX_META_DEPTH} levels of nesting")
    try:
        size = len(msgspec.json.encode(meta))
    except (TypeError, ValueError):
        raise BadInputError("`meta` holds a value that JSON cannot carry") from None
    if size > MAX_META_BYTES:
        raise _too_large("`meta`", f"{MAX_META_BYTES:,} bytes")


def _too_large(field: str, limit: str) -> BadInputError:
    return BadInputError(f"{field} is past the limit of {limit}", "too_large")
