"""What is kept for each conversation, and its stored form."""

from collections.abc import Callable
from hashlib import blake2b
from typing import TypeVar

import msgspec

from stream_tagger.errors import NewerStateError, StateError
from stream_tagger.turns import Speaker

FORMAT_VERSION = 1
REMEMBERED_FINALS = 256
_DIGEST_BYTES = 6

Stored = TypeVar("Stored")
Position = tuple[int, int]
"""How far a worker had read: one past the inbox's offset, and the input's offset or -1."""


class State(msgspec.Struct, array_like=True, gc=False):
    """Stored as a msgpack array that starts with the format version.

    A field with a default can be added at the end without a new version.
    """

    version: int = FORMAT_VERSION
    position: Position = (-1, -1)
    """The state includes every record of its conversation up to here."""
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
    speakers: tuple[Speaker, ...] = ()
    """The latest speakers. Another's records may be stamped by another clock."""
    source: int | None = None
    """The input partition of the record that set `last_seen`."""
    ending: bytes = b""
    """A digest of the final that ended the conversation, if it had an id."""
    touched: int = 0
    """The worker's clock for the partition when the conversation last had a record."""

    def remnant(self) -> "State":
        """Give what is kept of an ended conversation, for its repeated and late records."""
        return State(
            position=self.position,
            ended=True,
            last_seen=self.last_seen,
            seq=self.seq,
            source=self.source,
            ending=self.ending,
        )


def final_digest(speaker: Speaker, repeat_key: str | int) -> bytes:
    return blake2b(ascii((speaker, str(repeat_key))).encode(), digest_size=_DIGEST_BYTES).digest()


def with_final(finals: bytes, digest: bytes) -> bytes:
    return (finals + digest)[-REMEMBERED_FINALS * _DIGEST_BYTES :]


class _Version(msgspec.Struct, array_like=True):
    version: int


encode_state = msgspec.msgpack.Encoder().encode
_decode_version = msgspec.msgpack.Decoder(_Version).decode
_decode = msgspec.msgpack.Decoder(State).decode


def decode_stored(stored: bytes, decode: Callable[[bytes], Stored], newest: int) -> Stored:
    """Decode a msgpack array that starts with its format version.

    Raises `NewerStateError` if that is past `newest`, and `StateError` if the array is damaged.
    """
    try:
        version = _decode_version(stored).version
        if version > newest:
            raise NewerStateError(
                f"it has state format {version}, and this release reads up to {newest}: "
                "upgrade stream-tagger"
            )
        return decode(stored)
    except (ValueError, RecursionError) as error:
        raise StateError(f"it is damaged ({error})") from None


def decode_state(stored: bytes) -> State:
    return decode_stored(stored, _decode, FORMAT_VERSION)
