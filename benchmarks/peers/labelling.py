"""What every peer does with a record, on our engine, codecs and state format."""

import msgspec

from stream_tagger.bundle import DEFAULT_MODEL
from stream_tagger.engine import Engine, Entry
from stream_tagger.formats import EVENTS
from stream_tagger.state import State, decode_state, encode_state

LARGEST_BATCH = 2048


class _Addressed(msgspec.Struct, gc=False):
    conversation_id: str


engine = Engine(DEFAULT_MODEL)
encode_label = msgspec.json.Encoder().encode
_decode_addressed = msgspec.json.Decoder(_Addressed).decode


def conversation_key(value: bytes) -> bytes:
    """Read only what repartitioning needs."""
    return _decode_addressed(value).conversation_id.encode()


def loaded(stored: bytes | None) -> State:
    return decode_state(stored) if stored else State()


def entry(key: bytes, value: bytes, state: State, partition: int, offset: int) -> Entry:
    return Entry(EVENTS.decode(value), state, key.decode(), f"{partition}-{offset}")


def label_event(
    key: bytes, value: bytes, stored: bytes | None, partition: int, offset: int
) -> tuple[bytes, bytes]:
    """Give one event's label and its conversation's new state, both encoded."""
    state = loaded(stored)
    [label] = engine.label([entry(key, value, state, partition, offset)])
    return encode_label(label), encode_state(state)
