"""The work that a per-event framework does, on our engine, codecs and state format."""

import msgspec

from stream_tagger.bundle import DEFAULT_MODEL
from stream_tagger.engine import Engine, Entry
from stream_tagger.formats import EVENTS
from stream_tagger.state import State, decode_state, encode_state

_engine = Engine(DEFAULT_MODEL)
_encode = msgspec.json.Encoder().encode


def label_event(
    key: bytes, value: bytes, stored: bytes | None, position: str
) -> tuple[bytes, bytes]:
    """Give the label and the conversation's new state."""
    state = decode_state(stored) if stored else State()
    [label] = _engine.label([Entry(EVENTS.decode(value), state, key.decode(), position)])
    return _encode(label), encode_state(state)
