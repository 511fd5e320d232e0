"""The project's own events, in JSON or msgpack."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from stream_tagger.events import (
    MAX_ID_CHARACTERS,
    MAX_MESSAGE_BYTES,
    MAX_TEXT_CHARACTERS,
    Utterance,
    Word,
    check_meta,
)
from stream_tagger.formats.format import PARSE_ERRORS, Format, Message
from stream_tagger.formats.recognised import Integer
from stream_tagger.formats.registry import load_format

_Id = Annotated[str, Meta(max_length=MAX_ID_CHARACTERS)] | Integer | None

_OTHER_SPELLINGS = {
    "conversation_id_camel": "conversation_id",
    "conversation_id_go": "conversation_id",
    "utterance_id_camel": "utterance_id",
    "utterance_id_go": "utterance_id",
    "is_final": "final",
    "is_final_camel": "final",
    "context_only_camel": "context_only",
    "end_of_conversation_camel": "end_of_conversation",
}
_PARTS = ("segments", "utterances", "chunks", "result", "tokens")
"""Where recognisers list the timed parts of their `text`."""
_TELLTALES = {
    "no_speech_prob": ("whisper",),
    "language_probability": ("elevenlabs",),
    "audio_url": ("assemblyai",),
    "message_type": ("elevenlabs", "assemblyai"),
}
"""Fields that come with `text` in the messages of these formats."""
_OPENAI_TYPES = frozenset(
    (
        *("transcript.text.segment", "transcript.text.done", "response.output_text.done"),
        *("response.text.done", "conversation.item.input_audio_transcription.segment"),
    )
)
"""The events of OpenAI's that have a `text`."""


class _ReceivedWord(Word, gc=False):
    speaker: Any = None
    speaker_id: Any = None


class _UsualWord(Word, gc=False):
    speaker: None = None
    speaker_id: None = None


class _Received(Utterance, gc=False):
    """An event, with the fields that other spellings and recognisers' messages would have."""

    words: list[_ReceivedWord] | None = None  # type: ignore[assignment]
    conversation_id_camel: str | int | None = field(default=None, name="conversationId")
    conversation_id_go: str | int | None = field(default=None, name="conversationID")
    utterance_id_camel: str | int | None = field(default=None, name="utteranceId")
    utterance_id_go: str | int | None = field(default=None, name="utteranceID")
    is_final: bool | None = None
    is_final_camel: bool | None = field(default=None, name="isFinal")
    is_partial: bool | None = None
    is_partial_camel: bool | None = field(default=None, name="isPartial")
    context_only_camel: bool | None = field(default=None, name="contextOnly")
    end_of_conversation_camel: bool | None = field(default=None, name="endOfConversation")
    segments: Any = None
    utterances: Any = None
    chunks: Any = None
    result: Any = None
    tokens: Any = None
    no_speech_prob: Any = None
    language_probability: Any = None
    audio_url: Any = None
    message_type: Any = None
    type: Any = None


_FIELDS = Utterance.__struct_fields__
# The usual event: within the limits, and with none of those fields but `type`. The decoder checks
# all of that without running any Python.
_Usual = msgspec.defstruct(
    "Utterance",
    [
        ("text", Annotated[str, Meta(max_length=MAX_TEXT_CHARACTERS)] | None, None),
        *((name, _Id, None) for name in ("conversation_id", "speaker", "utterance_id")),
        ("words", list[_UsualWord] | None, None),
        ("type", str | None, None),
        *(
            (key, type(None), None)
            for key in _Received.__struct_encode_fields__[len(_FIELDS) :]
            if key != "type"
        ),
    ],
    bases=(Utterance,),
    module=__name__,
    gc=False,
)


class _Events(Format):
    def __init__(self, name: str, decoder: Any) -> None:
        super().__init__(name, self._parse)
        self._decode_usual = decoder(_Usual).decode
        self._decode_received = decoder(_Received).decode

    def decode(self, payload: bytes | None) -> Message:
        # Every record comes this way, so the usual event costs no further call.
        if not payload or len(payload) > MAX_MESSAGE_BYTES:
            return super().decode(payload)
        try:
            event = self._decode_usual(payload)
        except PARSE_ERRORS:
            return super().decode(payload)
        if (event.text is None and not event.end_of_conversation) or event.type in _OPENAI_TYPES:
            return super().decode(payload)
        if event.meta is not None:
            check_meta(event.meta)
        if event.conversation_id == "" or event.speaker == "" or event.utterance_id == "":
            _drop_empty_ids(event)
        return event  # type: ignore[no-any-return]

    def _parse(self, payload: bytes) -> Utterance:
        received: _Received = self._decode_received(payload)
        event = Utterance(*msgspec.structs.astuple(received)[: len(_FIELDS)])
        for other, name in _OTHER_SPELLINGS.items():
            value = getattr(received, other)
            if value is not None and getattr(event, name) in (getattr(_DEFAULTS, name), ""):
                setattr(event, name, value)
        if received.is_partial or received.is_partial_camel:
            event.final = False
        _drop_empty_ids(event)
        if event.text is None and not event.end_of_conversation:
            raise msgspec.ValidationError("the field `text` is missing")
        if telltale := _recognisers_field(received, event, payload):
            raise msgspec.ValidationError(f"`{telltale}` shows it to be a recogniser's own result")
        return event


_DEFAULTS = Utterance()


def _drop_empty_ids(event: Utterance) -> None:
    """Go and protobuf write an unset string as an empty one."""
    if event.conversation_id == "":
        event.conversation_id = None
    if event.speaker == "":
        event.speaker = None
    if event.utterance_id == "":
        event.utterance_id = None


def _recognisers_field(received: _Received, event: Utterance, payload: bytes) -> str | None:
    """Find a field that reading the object as an event would lose or misread.

    An object that names its conversation or speaker, or is the bot's turn or the call's end, was
    written as an event, whatever else it carries. Only OpenAI's segments name a speaker too.
    """
    if event.conversation_id is not None or event.context_only or event.end_of_conversation:
        return None
    if isinstance(received.type, str) and received.type in _OPENAI_TYPES:
        return "type"
    if event.speaker is not None:
        return None
    if any((word.speaker, word.speaker_id) != (None, None) for word in received.words or ()):
        return "words[].speaker"
    for name in _PARTS:
        parts = getattr(received, name)
        if isinstance(parts, list) and parts and isinstance(parts[0], dict):
            return name
    for name, formats in _TELLTALES.items():
        if getattr(received, name) is not None and any(
            load_format(form).fit(payload) is not None for form in formats
        ):
            return name
    return None


EVENTS: Format = _Events("json", msgspec.json.Decoder)
MSGPACK: Format = _Events("msgpack", msgspec.msgpack.Decoder)
