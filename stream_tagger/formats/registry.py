"""The formats by name. Each is imported when it is first used."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from stream_tagger.errors import StreamTaggerError

if TYPE_CHECKING:
    from stream_tagger.formats.format import Format

RECOGNISERS = (
    *("deepgram", "aws", "google", "assemblyai", "azure", "vosk", "watson", "whisper"),
    *("openai", "speechmatics", "elevenlabs", "soniox", "twilio"),
)
FORMATS = ("json", "msgpack", *RECOGNISERS)


@cache
def load_format(name: str) -> "Format":
    """Give the format called `name`.

    Raises:
        StreamTaggerError: `name` is not one of `FORMATS`.
    """
    if name not in FORMATS:
        raise StreamTaggerError(f"no format is called {name!r}: choose from {', '.join(FORMATS)}")
    module = import_module(f"{__package__}.{name if name in RECOGNISERS else 'own_events'}")
    form: Format = getattr(module, {"json": "EVENTS", "msgpack": "MSGPACK"}.get(name, "FORMAT"))
    return form
