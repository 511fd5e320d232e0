"""The Kafka worker. docs/architecture.md shows how these modules fit together."""
