"""The Kafka worker, a Faust app. docs/architecture.md shows how these modules fit together."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_tagger.service.app import attach

__all__ = ["attach"]


def __getattr__(name: str) -> Any:
    if name != "attach":
        raise AttributeError(name)
    from stream_tagger.service.app import attach  # Faust is slow to import

    return attach
