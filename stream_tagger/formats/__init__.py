"""Message formats: the project's own events, and one module for each recogniser."""

from stream_tagger.formats.format import Format, Message
from stream_tagger.formats.own_events import EVENTS
from stream_tagger.formats.registry import FORMATS, RECOGNISERS, load_format

__all__ = ["EVENTS", "FORMATS", "RECOGNISERS", "Format", "Message", "load_format"]
