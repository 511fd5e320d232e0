"""Twilio's real-time transcription callbacks: the form that it posts, or its fields as JSON."""

from collections.abc import Iterator
from urllib.parse import parse_qsl

import msgspec

from stream_tagger.formats.format import Format, Message
from stream_tagger.formats.recognised import Held, Integer, Result, VendorMessage
from stream_tagger.formats.variants import variant_parser


class _Data(msgspec.Struct):
    transcript: str


_decode_data = msgspec.json.Decoder(_Data).decode


class _Callback(VendorMessage, tag_field="TranscriptionEvent", rename="pascal", kw_only=True):
    call_sid: str | None = None

    @property
    def conversation_id(self) -> str | None:
        return self.call_sid or None


class _Content(_Callback, tag="transcription-content"):
    transcription_data: _Data | str
    """Twilio sends JSON inside a string."""
    final: bool = True
    track: str | None = None
    transcription_sid: str | None = None
    sequence_id: Integer | None = None

    def __post_init__(self) -> None:
        if isinstance(self.transcription_data, str):
            try:
                self.transcription_data = _decode_data(self.transcription_data)
            except ValueError:
                raise ValueError("`TranscriptionData` is not JSON with a `transcript`") from None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        if isinstance(self.transcription_data, _Data):
            numbered = self.sequence_id is not None
            yield Result(
                self.transcription_data.transcript,
                final=self.final,
                id=f"{self.transcription_sid or ''}:{self.sequence_id}" if numbered else None,
                unique_id=True,
                channel=self.track,
            )


class _Started(_Callback, tag="transcription-started"):
    pass


class _Stopped(_Callback, tag="transcription-stopped"):
    pass


class _Error(_Callback, tag="transcription-error"):
    transcription_error: str | None = None

    @property
    def failure(self) -> str:
        return self.transcription_error or "no reason is given"


_parse_json = variant_parser(_Content | _Started | _Stopped | _Error)


def _parse(payload: bytes) -> Message:
    if payload[:1].isalpha() and (fields := parse_qsl(payload.decode().strip(), errors="strict")):
        payload = msgspec.json.encode(dict(fields))
    return _parse_json(payload)


FORMAT = Format("twilio", _parse)
