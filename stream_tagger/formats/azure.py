"""Azure Speech: the SDK's `result.json`, and batch transcriptions."""

from collections.abc import Iterable

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.format import vendor_format
from stream_tagger.formats.recognised import Held, Result, VendorMessage, in_time_order, require_any

_TICKS = 10_000_000
_SUCCESS = (None, "Success", 0, "0")


class _Best(msgspec.Struct, rename="pascal", gc=False):
    display: str = ""
    lexical: str = ""


class _Phrase(VendorMessage, rename="pascal"):
    recognition_status: str | int | None = None
    text: str | None = None
    display_text: str | None = None
    n_best: list[_Best] | None = None
    id: str | None = None
    offset: Seconds | None = None
    duration: Seconds = 0
    speaker_id: str | int | None = None
    channel: int | None = None

    def result(self) -> Result:
        best = self.n_best[0] if self.n_best else _Best()
        text = self.display_text or best.display or best.lexical or self.text or ""
        result = Result(text, self.recognition_status is not None, self.id)
        result.speaker, result.channel = self.speaker_id, self.channel
        if self.offset is not None:
            result.start, result.end = self.offset / _TICKS, (self.offset + self.duration) / _TICKS
        return result


class _Message(_Phrase):
    phrases: list[_Phrase] | None = msgspec.field(default=None, name="recognizedPhrases")
    context: object = msgspec.field(default=None, name="context")

    def __post_init__(self) -> None:
        # `turn.start` has only a context, and `speech.startDetected` only an offset.
        require_any(self, "recognition_status", "text", "phrases", "context", "offset")

    def results(self, held: Held, leg: str | None) -> Iterable[Result]:
        spoken = (
            phrase.result()
            for phrase in self.phrases or [self]
            if phrase.recognition_status in _SUCCESS
            and (phrase.recognition_status is not None or phrase.text is not None)
        )
        return in_time_order(spoken)


FORMAT = vendor_format(
    "azure",
    _Message,
    {
        "recognitionStatus": "RecognitionStatus",
        "nBest": "NBest",
        "display": "Display",
        "lexical": "Lexical",
        "channel": "Channel",
        "speaker": "SpeakerId",
        "offsetInTicks": "Offset",
        "durationInTicks": "Duration",
    },
)
