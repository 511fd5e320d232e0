"""The public home of the settings that say how to reach Kafka."""

from stream_tagger.kafka.connection import Connection, Topics

__all__ = ["Connection", "Topics"]
