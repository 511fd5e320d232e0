"""Message formats: the project's own events, and one module for each recogniser."""

from importlib import import_module

import msgspec

from stream_tagger.errors import StreamTaggerError
from stream_tagger.events import Utterance
from stream_tagger.formats.format import EVENTS, Format, Message

__all__ = ["EVENTS", "FORMATS", "RECOGNISERS", "Format", "Message", "load_format"]

RECOGNISERS = ("deepgram", "aws", "google", "assemblyai", "azure", "vosk", "watson", "whisper")
FORMATS = ("json", "msgpack", *RECOGNISERS)


def load_format(name: str) -> Format:
    if name == "json":
        return EVENTS
    if name == "msgpack":
        return Format(name, msgspec.msgpack.Decoder(Utterance).decode)
    if name not in RECOGNISERS:
        raise StreamTaggerError(f"no format is called {name!r}: choose from {', '.join(FORMATS)}")
    form: Format = import_module(f"{__name__}.{name}").FORMAT
    return form
