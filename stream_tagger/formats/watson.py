"""IBM Watson Speech to Text, streaming and batch."""

from collections.abc import Iterator

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.format import vendor_format
from stream_tagger.formats.recognised import HeardWord, Held, Result, VendorMessage, require_any


class _Alternative(msgspec.Struct):
    transcript: str
    timestamps: list[tuple[str, Seconds, Seconds]] = []


class _Result(msgspec.Struct):
    final: bool
    alternatives: list[_Alternative]


class _SpeakerLabel(msgspec.Struct, gc=False):
    start: Seconds = msgspec.field(name="from")
    speaker: int


class _Message(VendorMessage):
    found: list[_Result] | None = msgspec.field(default=None, name="results")
    result_index: int = 0
    speaker_labels: list[_SpeakerLabel] | None = None
    state: str | None = None
    error: object = None
    warnings: object = None
    processing_metrics: object = None
    audio_metrics: object = None

    def __post_init__(self) -> None:
        controls = ("state", "error", "warnings", "processing_metrics", "audio_metrics")
        require_any(self, "found", "speaker_labels", *controls)

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        voices = {label.start: label.speaker for label in self.speaker_labels or ()}
        for index, result in enumerate(self.found or (), self.result_index):
            for best in result.alternatives[:1]:
                words = [HeardWord(*word, voices.get(word[1])) for word in best.timestamps]
                yield Result(best.transcript, result.final, index, words=words)


FORMAT = vendor_format("watson", _Message)
