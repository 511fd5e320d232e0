"""Errors that name their cause and are fit to show to a user. None quotes spoken words."""


class StreamTaggerError(Exception):
    """The base of every error that the package raises on purpose."""


class BadInputError(StreamTaggerError, ValueError):
    """One message or event is refused. `kind` is a short, fixed name for metrics."""

    def __init__(self, reason: str, kind: str = "invalid") -> None:
        super().__init__(reason)
        self.kind = kind


class BundleError(StreamTaggerError):
    """A model bundle is missing, damaged or too new."""


class StateError(StreamTaggerError):
    """A stored conversation state cannot be used."""


class NewerStateError(StateError):
    """A later release wrote the state, and can still use it."""


class BrokerError(StreamTaggerError):
    """Kafka cannot be reached, or refuses something that is needed."""
