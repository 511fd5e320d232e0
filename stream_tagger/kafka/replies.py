"""How a publisher asks the workers what became of one record, and how they answer.

A label cannot serve as the answer: repeats, empty text, context and refused records get none.
"""

import msgspec

from stream_tagger.kafka.connection import Topics
from stream_tagger.labels import Label

REPLY_HEADER = "stream-tagger-reply-id"
"""A record with this header gets one `Reply`, whose Kafka key is the header's value."""
MAX_REPLY_ID_BYTES = 128
FORMAT_HEADER = "stream-tagger-format"
"""Names the format of this one record, in place of the workers' `--format`."""


class Refusal(msgspec.Struct, gc=False):
    """Why a message was not labelled. It never quotes spoken words."""

    error: str
    kind: str


class Reply(msgspec.Struct, gc=False, omit_defaults=True):
    """What became of one record. It is always JSON."""

    labels: list[Label] = []
    refusal: Refusal | None = None


def reply_topic(topics: Topics) -> str:
    return f"{topics.labels}.replies"
