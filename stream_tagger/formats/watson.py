"""IBM Watson Speech to Text: streaming, batch and asynchronous jobs."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.recognised import HeardWord, Held, Integer, Result, VendorMessage
from stream_tagger.formats.variants import vendor_format


class _Alternative(msgspec.Struct):
    transcript: str
    timestamps: list[tuple[str, Seconds, Seconds]] | None = None


class _Result(msgspec.Struct):
    final: bool
    alternatives: list[_Alternative]


class _SpeakerLabel(msgspec.Struct, gc=False):
    start: Seconds = msgspec.field(name="from")
    speaker: Integer


class _Results(VendorMessage):
    found: list[_Result] = msgspec.field(name="results")
    result_index: Integer | None = None
    speaker_labels: list[_SpeakerLabel] | None = None
    message: None = None
    """Speechmatics also sends empty `results`."""

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        voices = {label.start: label.speaker for label in self.speaker_labels or ()}
        for index, result in enumerate(self.found, self.result_index or 0):
            for best in result.alternatives[:1]:
                words = [HeardWord(*word, voices.get(word[1])) for word in best.timestamps or ()]
                yield Result(best.transcript, final=result.final, id=index, words=words)


class _Job(VendorMessage):
    status: Literal["waiting", "processing", "completed", "failed"]
    created: str
    parts: list[_Results] | None = msgspec.field(default=None, name="results")

    @property
    def failure(self) -> str | None:
        return f"the job's status is {self.status}, with no results" if self.parts is None else None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for part in self.parts or ():
            yield from part.results(held, leg)


class _Control(VendorMessage, forbid_unknown_fields=True):
    state: Literal["listening"] | None = None
    result_index: Integer | None = None
    speaker_labels: list[_SpeakerLabel] | None = None
    warnings: Any = None
    processing_metrics: Any = None
    audio_metrics: Any = None
    error: str | None = None
    code: int | None = None
    code_description: str | None = None

    @property
    def connection_error(self) -> str | None:
        return self.error


FORMAT = vendor_format("watson", _Results, _Control, _Job)
