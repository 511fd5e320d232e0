"""Google Cloud Speech-to-Text v1 and v2, streaming and batch, in either case of key."""

from collections.abc import Iterator
from typing import Annotated

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats.format import vendor_format
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Result,
    VendorMessage,
    require_any,
    turns_of,
)


class _Duration(msgspec.Struct, gc=False):
    seconds: Seconds = 0
    nanos: Seconds = 0


_Time = (
    _Duration | Seconds | Annotated[str, msgspec.Meta(pattern=r"^\d{1,12}(\.\d{1,9})?s?$")] | None
)


def _seconds(time: _Time) -> float | None:
    if isinstance(time, _Duration):
        return time.seconds + time.nanos / 1e9
    return float(time.strip().removesuffix("s")) if isinstance(time, str) else time


class _Word(msgspec.Struct, rename="camel", gc=False):
    word: str = ""
    start_time: _Time = None
    end_time: _Time = None
    speaker_label: str = ""
    speaker_tag: int = 0

    def heard(self) -> HeardWord:
        speaker = self.speaker_label or self.speaker_tag or None
        return HeardWord(self.word, _seconds(self.start_time), _seconds(self.end_time), speaker)


class _Alternative(msgspec.Struct):
    transcript: str = ""
    confidence: float = 0
    words: list[_Word] = []


class _Result(msgspec.Struct, rename="camel"):
    alternatives: list[_Alternative] = []
    is_final: bool | None = None
    stability: float = 0
    channel_tag: int = 0
    result_end_time: _Time = None
    final: None = None
    """Watson's messages are otherwise the same shape."""

    @property
    def best(self) -> _Alternative:
        return self.alternatives[0] if self.alternatives else _Alternative()

    def result(self) -> Result:
        # With diarization the words go back to the start of the audio.
        count = len(self.best.transcript.split())
        words = [word.heard() for word in self.best.words[-count:]] if count else []
        end, channel = _seconds(self.result_end_time), self.channel_tag or None
        return Result(self.best.transcript, end=end, words=words, channel=channel)


class _Message(VendorMessage, rename="camel"):
    found: list[_Result] | None = msgspec.field(default=None, name="results")
    speech_event_type: object = None
    total_billed_time: object = None
    error: object = None
    metadata: dict[str, object] | None = None
    request_id: object = None
    type: None = None
    """Deepgram's messages have `metadata` and `request_id` too."""

    def __post_init__(self) -> None:
        controls = ("speech_event_type", "total_billed_time", "error", "metadata", "request_id")
        require_any(self, "found", *controls)

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        found = self.found or []
        if self._is_batch(found):
            if any(word.heard().speaker for word in found[-1].best.words):
                # The last result has every word of the recording, with its speaker.
                voiced = found[-1:] if self._restates(found) else found
                yield from turns_of([(None, [w.heard() for r in voiced for w in r.best.words])])
            else:
                yield from sorted((r.result() for r in found), key=lambda result: result.end or 0)
            return
        yield from (result.result() for result in found if result.is_final)
        if guesses := [result for result in found if not result.is_final]:
            text = " ".join(guess.best.transcript.strip() for guess in guesses)
            yield Result(text, final=False, channel=guesses[0].channel_tag or None)

    def _is_batch(self, found: list[_Result]) -> bool:
        """Batch results lack `isFinal`, as interims may, but only finals have a confidence."""
        unflagged = all(result.is_final is None and not result.stability for result in found)
        billed = self.total_billed_time or "totalBilledTime" in (self.metadata or ())
        return bool(found and unflagged and (billed or any(r.best.confidence for r in found)))

    @staticmethod
    def _restates(found: list[_Result]) -> bool:
        return len(found[-1].best.words) > len(found[-1].best.transcript.split())


FORMAT = vendor_format(
    "google",
    _Message,
    {
        "is_final": "isFinal",
        "channel_tag": "channelTag",
        "speaker_label": "speakerLabel",
        "speaker_tag": "speakerTag",
        "speech_event_type": "speechEventType",
        "request_id": "requestId",
        **dict.fromkeys(("start_time", "startOffset", "start_offset"), "startTime"),
        **dict.fromkeys(("end_time", "endOffset", "end_offset"), "endTime"),
        **dict.fromkeys(
            ("result_end_time", "resultEndOffset", "result_end_offset"), "resultEndTime"
        ),
        **dict.fromkeys(
            ("total_billed_time", "totalBilledDuration", "total_billed_duration"), "totalBilledTime"
        ),
    },
)
