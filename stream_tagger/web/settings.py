"""What the gateway is told, and the limits that are fixed."""

import ipaddress
from dataclasses import dataclass, field

from stream_tagger.errors import StreamTaggerError

MAX_MESSAGE_BYTES = 1_000_000
MAX_EVENTS_A_MESSAGE = 10_000
MAX_UNANSWERED_MESSAGES = 256
"""With this many replies unsent, or `MAX_MESSAGE_BYTES` of input behind them, a socket waits."""
STALLED_SECONDS = 30
"""A connection is closed when it takes this long to send a request or to take a reply."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `stream-tagger web`, where each is described and has its default."""

    host: str
    port: int
    token: str | None = field(repr=False)
    no_auth: bool
    allowed_hosts: tuple[str, ...]
    allowed_origins: tuple[str, ...]
    format: str
    max_connections: int

    def __post_init__(self) -> None:
        if self.token == "":
            raise StreamTaggerError("the token is empty")
        if not (self.token or self.no_auth or _is_loopback(self.host)):
            raise StreamTaggerError(
                f"listening on {self.host or 'every address'} needs a token: set "
                "STREAM_TAGGER_TOKEN or --token-file, or pass --no-auth if something else guards "
                "the port"
            )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
