"""The public home of the Kafka client."""

from stream_tagger.kafka.client import Client
from stream_tagger.kafka.conversation import Conversation
from stream_tagger.kafka.subscription import Subscription

__all__ = ["Client", "Conversation", "Subscription"]
