"""Turning one message's bytes into a typed message, or into a reason for refusing it."""

import re
from collections.abc import Callable, Iterable

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import MAX_MESSAGE_BYTES, Utterance, check, check_id
from stream_tagger.formats import pieces
from stream_tagger.formats.recognised import Held, VendorMessage
from stream_tagger.formats.registry import FORMATS, load_format

Message = Utterance | VendorMessage

# TypeError comes from a msgpack map that is keyed by a map.
PARSE_ERRORS = (ValueError, TypeError, RecursionError)
_LONGEST_REASON = 300


class Format:
    """One kind of message.

    Args:
        name: What `--format` calls it.
        parse: Gives the typed message, or raises `msgspec.ValidationError` for another shape.
    """

    def __init__(self, name: str, parse: Callable[[bytes], Message]) -> None:
        self.name = name
        self.parse = parse

    def decode(self, payload: bytes | None) -> Message:
        """Read one message.

        Raises:
            BadInputError: It is malformed, has another shape, passes a limit or reports a failed
                job. The reason never quotes what was said.
        """
        if not payload:
            raise BadInputError("the message is empty", "malformed")
        if len(payload) > MAX_MESSAGE_BYTES:
            raise BadInputError(
                f"the message is past the limit of {MAX_MESSAGE_BYTES:,} bytes", "too_large"
            )
        try:
            message = self.parse(payload)
        except PARSE_ERRORS as error:
            raise self._refusal(payload, error) from None
        if isinstance(message, Utterance):
            check(message)
        elif (failure := message.failure) is not None:
            raise BadInputError(f"{self.name} gave no transcript: {one_line(failure)}")
        else:
            check_id("`conversation_id`", message.conversation_id)
        return message

    def fit(self, payload: bytes) -> Message | None:
        """Give the message if it has one of this format's shapes, whether or not it is usable."""
        try:
            return self.parse(payload)
        except PARSE_ERRORS:
            return None

    def release(self, held: Held) -> Iterable[Utterance]:
        """Give the words that are still held when a conversation ends."""
        return pieces.release(held) if held else ()

    def _refusal(self, payload: bytes, error: Exception) -> BadInputError:
        if isinstance(error, RecursionError):
            return BadInputError("the message is nested too deeply", "too_large")
        well_formed = isinstance(error, msgspec.ValidationError)
        cause = "the message is not valid UTF-8" if isinstance(error, UnicodeError) else str(error)
        # An unexpected value may be speech, unless it names the type of the message.
        if not cause.endswith("`$.type`"):
            cause = re.sub(r"(?s)^Invalid (?:enum )?value .* - at", "Unknown value - at", cause)
        cause = one_line(cause)
        others = FORMATS if well_formed or self.name == "msgpack" else ("msgpack",)
        readers = [name for name in others if load_format(name).fit(payload) is not None]
        if readers:
            advice = "json" if "json" in readers else " or ".join(readers)
            cause = f"does not fit --format {self.name}: {cause}; set --format {advice}"
        elif well_formed:
            kind = "an event" if self.name in ("json", "msgpack") else f"a {self.name} message"
            cause = f"cannot be read as {kind}: {cause}"
        return BadInputError(cause, "invalid" if well_formed else "malformed")


def one_line(reason: str) -> str:
    """Make a reason that came from outside short, and safe for a log or a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in reason[:_LONGEST_REASON])
