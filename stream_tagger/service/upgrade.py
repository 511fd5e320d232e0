"""Reading what release 0.1 left with the inbox's offsets and in the inbox."""

import base64
from collections.abc import Mapping
from contextlib import suppress

import msgspec
from aiokafka import TopicPartition

from stream_tagger.service.partition import Marks, Partition


class _Committed(msgspec.Struct, array_like=True):
    owner: bytes
    routed: bool
    stopped_cleanly: bool
    marks: Marks


class Forwarded(msgspec.Struct, array_like=True):
    """One record of its inbox. `origin` is the partition, offset, timestamp, key and value."""

    origin: tuple[int, int, int, bytes | None, bytes | None]
    conversation: str
    speaker: str | None


def take_over_from_first_release(
    partition: Partition, metadata: str, source: str, input_ends: Mapping[TopicPartition, int]
) -> None:
    """Keep its marks, and its form of id for the labels that it may have sent before a kill."""
    with suppress(ValueError):  # another tool's metadata
        committed = msgspec.msgpack.decode(base64.b64decode(metadata), type=_Committed)
        partition.progress.marks = {source: committed.marks}
        if not committed.stopped_cleanly:
            partition.progress.short_ids_before = {p.partition: e for p, e in input_ends.items()}
