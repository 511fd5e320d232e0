"""Azure Speech: the SDK's `result.json`, and batch and fast transcriptions."""

from collections.abc import Iterator
from typing import Any

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.recognised import Held, Integer, Result, VendorMessage, whole_recording
from stream_tagger.formats.variants import Empty, vendor_format

_TICKS_A_SECOND = 10_000_000
_SUCCESS = ("Success", "0", 0)
_NO_SPEECH = ("NoMatch", "InitialSilenceTimeout", "BabbleTimeout", "EndOfDictation")


def _timed(result: Result, offset: float | None, duration: float | None, units: int) -> Result:
    if offset is not None:
        result.start, result.end = offset / units, (offset + (duration or 0)) / units
    return result


class _Best(msgspec.Struct, rename="pascal", gc=False):
    display: str | None = None
    lexical: str | None = None


class _Live(VendorMessage, rename="pascal", kw_only=True):
    id: str | None = None
    offset: Seconds | None = None
    duration: Seconds | None = None
    speaker_id: str | Integer | None = None
    channel: Integer | None = None

    def _result(self, text: str, final: bool) -> Result:
        # Mono audio is channel 0 too, and can hold any number of voices.
        channel = self.channel or None
        result = Result(text, final=final, id=self.id, speaker=self.speaker_id, channel=channel)
        return _timed(result, self.offset, self.duration, _TICKS_A_SECOND)


class _Hypothesis(_Live):
    text: str
    offset: Seconds
    recognition_status: None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        yield self._result(self.text, final=False)


class _Phrase(_Live):
    recognition_status: str | Integer
    text: str | None = None
    display_text: str | None = None
    n_best: list[_Best] | None = None

    @property
    def connection_error(self) -> str | None:
        status = self.recognition_status
        return None if status in (*_SUCCESS, *_NO_SPEECH) else f"the status is {status}"

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        best = self.n_best[0] if self.n_best else _Best()
        text = self.display_text or best.display or best.lexical or self.text or ""
        if text or self.recognition_status in _SUCCESS:
            yield self._result(text, final=True)


class _TurnStart(VendorMessage, forbid_unknown_fields=True):
    context: dict[str, Any]
    webrtc: Any = None


class _SpeechDetected(VendorMessage, rename="pascal", forbid_unknown_fields=True):
    offset: Seconds
    duration: Seconds | None = None
    channel: Integer | None = None


class _BatchBest(msgspec.Struct, gc=False):
    display: str | None = None
    lexical: str | None = None


class _StoredPhrase(msgspec.Struct, rename="camel", kw_only=True):
    channel: Integer | None = None
    speaker: str | Integer | None = None
    offset_in_ticks: Seconds | None = None
    duration_in_ticks: Seconds | None = None
    offset_milliseconds: Seconds | None = None
    duration_milliseconds: Seconds | None = None

    def result(self, text: str) -> Result:
        result = Result(text, speaker=self.speaker, channel=self.channel)
        _timed(result, self.offset_milliseconds, self.duration_milliseconds, 1000)
        return _timed(result, self.offset_in_ticks, self.duration_in_ticks, _TICKS_A_SECOND)


class _BatchPhrase(_StoredPhrase):
    n_best: list[_BatchBest] | None = None
    recognition_status: str | Integer = "Success"

    def __post_init__(self) -> None:
        if self.n_best is None and self.recognition_status in _SUCCESS:
            raise ValueError("Object missing required field `nBest`")


class _Batch(VendorMessage, rename="camel"):
    recognized_phrases: list[_BatchPhrase]

    def results(self, held: Held, leg: str | None) -> list[Result]:
        return whole_recording(
            phrase.result(best.display or best.lexical or "")
            for phrase in self.recognized_phrases
            for best in (phrase.n_best or ())[:1]
        )


class _FastPhrase(_StoredPhrase):
    text: str
    offset_milliseconds: Seconds


class _Fast(VendorMessage):
    phrases: list[_FastPhrase]

    def results(self, held: Held, leg: str | None) -> list[Result]:
        return whole_recording(phrase.result(phrase.text) for phrase in self.phrases)


FORMAT = vendor_format(
    "azure", _Phrase, _Hypothesis, _Batch, _Fast, _TurnStart, _SpeechDetected, Empty
)
