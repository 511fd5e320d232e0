"""Turning one message's bytes into a typed message, or into a reason for refusing it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import msgspec

from stream_tagger.errors import BadInputError
from stream_tagger.events import MAX_MESSAGE_BYTES, Utterance, check, check_id
from stream_tagger.formats.recognised import Held, VendorMessage

Message = Utterance | VendorMessage
Release = Callable[[Held], Iterable[Utterance]]

_decode_event = msgspec.json.Decoder(Utterance).decode


def _nothing_held(held: Held) -> Iterable[Utterance]:
    return ()


@dataclass(frozen=True)
class Format:
    name: str
    parse: Callable[[bytes], Message]
    release: Release = _nothing_held
    """Gives the words that are still held when a conversation ends."""

    def decode(self, payload: bytes | None) -> Message:
        if not payload:
            raise BadInputError("the message is empty", "malformed")
        if len(payload) > MAX_MESSAGE_BYTES:
            raise BadInputError(
                f"the message is past the limit of {MAX_MESSAGE_BYTES:,} bytes", "too_large"
            )
        try:
            message = self.parse(payload)
        except msgspec.ValidationError as error:
            raise BadInputError(f"does not fit --format {self.name}: {error}") from None
        except UnicodeError:
            raise BadInputError("the message is not valid UTF-8", "malformed") from None
        except RecursionError:
            raise BadInputError("the message is nested too deeply", "too_large") from None
        except (ValueError, TypeError) as error:  # TypeError: a msgpack map keyed by a map
            raise BadInputError(f"{error}, with --format {self.name}", "malformed") from None
        if isinstance(message, Utterance):
            check(message)
        else:
            check_id("`conversation_id`", message.conversation_id)
        return message


EVENTS = Format("json", _decode_event)


def vendor_format(
    name: str,
    message: type[VendorMessage],
    aliases: Mapping[str, str] | None = None,
    release: Release = _nothing_held,
) -> Format:
    """`aliases` maps other spellings of a key, as SDKs write them, to the one in `message`."""
    decode = msgspec.json.Decoder(message, strict=False).decode
    renames = {f'"{old}"'.encode(): f'"{new}"'.encode() for old, new in (aliases or {}).items()}
    keys = re.compile(rb'"(?:%b)"(?=\s*:)' % b"|".join(old[1:-1] for old in renames))

    def parse(payload: bytes) -> Message:
        # No recogniser knows of the bot's turns or the call's end, so those come as our events.
        if b'"context_only"' in payload or b'"end_of_conversation"' in payload:
            return _decode_event(payload)
        if payload.strip() == b"{}":  # as Azure ends a turn, and protobuf writes an empty response
            return VendorMessage()
        return decode(keys.sub(lambda key: renames[key[0]], payload) if renames else payload)

    return Format(name, parse, release)
