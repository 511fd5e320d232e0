"""What is kept for each conversation, and its stored form."""

from hashlib import blake2b

import msgspec

from stream_tagger.errors import NewerStateError, StateError
from stream_tagger.turns import Speaker

FORMAT_VERSION = 1
REMEMBERED_FINALS = 256
_DIGEST_BYTES = 6

Position = tuple[int, int]
"""A record's place in the order that its partition is applied; see `service.partition`."""


class State(msgspec.Struct, array_like=True, gc=False):
    """Stored as a msgpack array that starts with the format version."""

    version: int = FORMAT_VERSION
    position: Position = (-1, -1)
    """The last record applied."""
    ended: bool = False
    last_seen: int = 0
    """In milliseconds, by the records' own timestamps."""
    model: str = ""
    hidden: bytes = b""
    """The conversation LSTM's state; empty before the first final."""
    speaker: Speaker = None
    seq: int = 0
    finals: bytes = b""
    """Digests of the latest finals that had an id."""
    held: dict[str, bytes] = {}
    """What the message format keeps between messages, for each audio stream."""


def final_digest(speaker: Speaker, repeat_key: str | int) -> bytes:
    return blake2b(ascii((speaker, str(repeat_key))).encode(), digest_size=_DIGEST_BYTES).digest()


def with_final(finals: bytes, digest: bytes) -> bytes:
    return (finals + digest)[-REMEMBERED_FINALS * _DIGEST_BYTES :]


class _Version(msgspec.Struct, array_like=True):
    version: int


encode_state = msgspec.msgpack.Encoder().encode
_decode_version = msgspec.msgpack.Decoder(_Version).decode
_decode = msgspec.msgpack.Decoder(State).decode


def decode_state(stored: bytes) -> State:
    try:
        version = _decode_version(stored).version
        if version > FORMAT_VERSION:
            raise NewerStateError(
                f"it has state format {version}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade stream-tagger"
            )
        return _decode(stored)
    except (ValueError, RecursionError) as error:
        raise StateError(f"it is damaged ({error})") from None
