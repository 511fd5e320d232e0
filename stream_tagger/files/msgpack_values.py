"""Cutting a file into msgpack values. They are counted in place of lines."""

from collections.abc import Iterator
from typing import BinaryIO

from stream_tagger.errors import BadInputError
from stream_tagger.events import MAX_MESSAGE_BYTES
from stream_tagger.files.source import Found, ReadingStoppedError


def payloads(stream: BinaryIO) -> Iterator[Found[bytes]]:
    import msgpack

    unpacker = msgpack.Unpacker(max_buffer_size=MAX_MESSAGE_BYTES)
    pending, taken, number = bytearray(), 0, 1
    try:
        while chunk := stream.read1(65536):  # type: ignore[attr-defined]
            unpacker.feed(chunk)
            pending += chunk
            while True:
                try:
                    unpacker.skip()
                except msgpack.OutOfData:
                    break
                size, taken = unpacker.tell() - taken, unpacker.tell()
                yield number, bytes(pending[:size])
                del pending[:size]
                number += 1
    except (ValueError, msgpack.UnpackException) as error:
        yield number, ReadingStoppedError(f"not msgpack from here on ({type(error).__name__})")
    else:
        if pending:
            yield number, BadInputError("the last msgpack value is cut off")
