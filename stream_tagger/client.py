"""The public home of the Kafka client."""

from stream_tagger.kafka.client import Client

__all__ = ["Client"]
