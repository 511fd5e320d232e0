"""A recogniser's format as a list of typed variants, one for each shape that it sends."""

from collections.abc import Callable
from typing import Any

import msgspec

from stream_tagger.events import Utterance
from stream_tagger.formats.format import Format, Message
from stream_tagger.formats.own_events import EVENTS
from stream_tagger.formats.recognised import VendorMessage

_decode_flags = msgspec.json.Decoder(VendorMessage).decode


class Empty(VendorMessage, forbid_unknown_fields=True):
    """`{}`, as Azure ends a turn and as protobuf writes an empty response."""


def variant_parser(*variants: Any) -> Callable[[bytes], Message]:
    """Build a parser that gives the first of `variants` that a message fits.

    Args:
        variants: `VendorMessage` types or tagged unions of them, the commonest first. Each must
            require fields that tell it from the others, and from other recognisers' messages.
    """
    decoders = [msgspec.json.Decoder(variant, strict=False).decode for variant in variants]

    def parse(payload: bytes) -> Message:
        misfits = []
        for decode in decoders:
            try:
                message: VendorMessage = decode(payload)
            except msgspec.ValidationError as error:
                misfits.append(str(error))
            else:
                return _flagged(message, payload) if message.has_event_flag() else message
        if _decode_flags(payload).has_event_flag():
            return EVENTS.parse(payload)
        raise msgspec.ValidationError(max(misfits, key=_relevance))

    return parse


def vendor_format(name: str, *variants: Any) -> Format:
    """Build the format called `name`; see `variant_parser`."""
    return Format(name, variant_parser(*variants))


def _flagged(message: VendorMessage, payload: bytes) -> Message:
    """No recogniser knows of the bot's turns or the call's end, so those come as our events."""
    event = EVENTS.fit(payload)
    if isinstance(event, Utterance) and (event.text is not None or isinstance(message, Empty)):
        return event
    if message.has_event_flag(raised=True):
        if type(message).results is VendorMessage.results:
            return EVENTS.parse(payload)
        raise msgspec.ValidationError(
            "`context_only` and `end_of_conversation` belong in an event of their own, "
            "not in a recogniser's result"
        )
    return message


def _relevance(misfit: str) -> int:
    """The variant that read furthest into the message is the likeliest to have been meant."""
    if misfit.endswith("required field `type`"):
        return -1
    path = misfit.rpartition(" - at `")[2] if " - at `" in misfit else ""
    depth = path.count(".") + path.count("[")
    # These only show that the message is another variant, or another recogniser's.
    is_other = misfit.startswith("Expected `null`") or (depth == 1 and misfit.startswith("Invalid"))
    return 0 if is_other else depth
