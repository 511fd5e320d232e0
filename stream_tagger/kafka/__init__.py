"""Reaching Kafka: connections, topics, batched sending and the client."""
