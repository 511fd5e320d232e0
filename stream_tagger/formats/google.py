"""Google Cloud Speech-to-Text v1 and v2: streaming, batch and long-running operations.

Protobuf's JSON spells keys in either case, and v2 says `offset` where v1 says `time`, so the types
list each spelling. It may also leave out any field that has its default value.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Any

import msgspec
from msgspec import field

from stream_tagger.events import Seconds
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Integer,
    Result,
    VendorMessage,
    turns_of,
    whole_recording,
)
from stream_tagger.formats.variants import vendor_format


class _Duration(msgspec.Struct, gc=False):
    seconds: Seconds = 0
    nanos: Seconds = 0


_Time = (
    _Duration | Seconds | Annotated[str, msgspec.Meta(pattern=r"^\d{1,12}(\.\d{1,9})?s?$")] | None
)


def _seconds(*spellings: _Time) -> float | None:
    for time in spellings:
        if isinstance(time, _Duration):
            return time.seconds + time.nanos / 1e9
        if time is not None:
            return float(time.strip().removesuffix("s")) if isinstance(time, str) else time
    return None


class _Word(msgspec.Struct, gc=False):
    word: str = ""
    startTime: _Time = None
    start_time: _Time = None
    startOffset: _Time = None
    start_offset: _Time = None
    endTime: _Time = None
    end_time: _Time = None
    endOffset: _Time = None
    end_offset: _Time = None
    speakerLabel: str | None = None
    speaker_label: str | None = None
    speakerTag: Integer | None = None
    speaker_tag: Integer | None = None

    def heard(self) -> HeardWord:
        start = _seconds(self.startTime, self.start_time, self.startOffset, self.start_offset)
        end = _seconds(self.endTime, self.end_time, self.endOffset, self.end_offset)
        voice = self.speakerLabel or self.speaker_label or self.speakerTag or self.speaker_tag
        return HeardWord(self.word, 0.0 if start is None and end else start, end, voice or None)


class _Alternative(msgspec.Struct):
    transcript: str = ""
    confidence: float | None = None
    words: list[_Word] | None = None
    content: None = None
    """Speechmatics has `alternatives` too."""


class _Result(msgspec.Struct):
    alternatives: list[_Alternative] | None = None
    isFinal: bool | None = None
    is_final: bool | None = None
    stability: float | None = None
    channelTag: Integer | None = None
    channel_tag: Integer | None = None
    resultEndTime: _Time = None
    result_end_time: _Time = None
    resultEndOffset: _Time = None
    result_end_offset: _Time = None
    languageCode: str | None = None
    language_code: str | None = None
    final: None = None
    """Watson's results are otherwise the same shape."""

    def __post_init__(self) -> None:
        if all(value is None for value in msgspec.structs.astuple(self)):
            raise ValueError("Object missing required field `alternatives`")

    @property
    def best(self) -> _Alternative:
        return self.alternatives[0] if self.alternatives else _Alternative()

    @property
    def channel(self) -> int | None:
        return self.channelTag or self.channel_tag or None

    @property
    def end(self) -> float | None:
        return _seconds(
            self.resultEndTime, self.result_end_time, self.resultEndOffset, self.result_end_offset
        )

    def words(self) -> list[HeardWord]:
        return [word.heard() for word in self.best.words or ()]

    def result(self) -> Result:
        # With diarization the words go back to the start of the audio.
        count = len(self.best.transcript.split())
        words = [word.heard() for word in (self.best.words or ())[-count:]] if count else []
        return Result(self.best.transcript, end=self.end, words=words, channel=self.channel)


def _recording(results: Sequence[_Result]) -> list[Result]:
    several = len({result.channel for result in results} - {None}) > 1
    channels = defaultdict(list)
    for result in results:
        channels[result.channel if several else None].append(result)
    return whole_recording(turn for item in channels.items() for turn in _turns(*item))


def _turns(channel: int | None, results: list[_Result]) -> Iterator[Result]:
    last = results[-1].words()
    if any(word.speaker for word in last) and len(results) > 1:
        # In v1 the last result restates every word of the recording, with its speaker.
        earlier = results[0].words()
        if earlier and last[0].end is not None:
            restates = last[0].end == earlier[0].end
        else:
            restates = len(last) > len(results[-1].best.transcript.split()) or (
                bool(earlier) and not any(word.speaker for word in earlier)
            )
        results = results[-1:] if restates else results
    for result in results:
        words = result.words()
        if any(word.speaker for word in words):
            for turn in turns_of(channel, words):
                turn.end = turn.words[-1].end
                yield turn
        elif result.best.transcript:
            whole = result.result()
            whole.channel, whole.start = channel, words[0].start if words else None
            yield whole


class _Billing(msgspec.Struct, forbid_unknown_fields=True):
    totalBilledDuration: Any = None
    total_billed_duration: Any = None
    requestId: Any = None
    request_id: Any = None
    prompt: Any = None


class _Status(msgspec.Struct):
    code: int = 0
    message: str = ""

    @property
    def reason(self) -> str | None:
        return self.message or (f"error {self.code}" if self.code else None)


class _Envelope(VendorMessage, kw_only=True):
    speechEventType: Any = None
    speech_event_type: Any = None
    totalBilledTime: Any = None
    total_billed_time: Any = None
    error: _Status | None = None

    @property
    def connection_error(self) -> str | None:
        return self.error.reason if self.error else None


class _Response(_Envelope):
    found: list[_Result] = field(name="results")
    metadata: dict[str, Any] | None = None
    # Speechmatics and Watson also send empty `results`.
    message: None = None
    job: None = None
    result_index: None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        if self._is_batch():
            yield from _recording(self.found)
            return
        guesses = defaultdict(list)
        for result in self.found:
            if result.isFinal or result.is_final:
                yield result.result()
            else:
                guesses[result.channel].append(result.best.transcript.strip())
        for channel, fragments in guesses.items():
            yield Result(" ".join(fragments), final=False, channel=channel)

    def _is_batch(self) -> bool:
        """Batch results lack `isFinal`, as an interim may: look for what no interim has."""
        found = self.found
        if (self.speechEventType, self.speech_event_type) != (None, None) or any(
            (result.isFinal, result.is_final) != (None, None) or result.stability
            for result in found
        ):
            return False
        # Even a confidence of 0 tells: a writer of default values would have written `isFinal`.
        if any(result.best.confidence is not None for result in found):
            return True
        if self.totalBilledTime or self.total_billed_time:
            return True
        # The fragments of one interim end together.
        if any((a.end, a.channel) != (b.end, b.channel) for a, b in pairwise(found)):
            return True
        return bool(self.metadata) and any(result.best.words for result in found)


class _Control(_Envelope, forbid_unknown_fields=True):
    speechEventTime: Any = None
    speech_event_time: Any = None
    speechEventOffset: Any = None
    speech_event_offset: Any = None
    speechAdaptationInfo: Any = None
    speech_adaptation_info: Any = None
    requestId: Any = None
    request_id: Any = None
    metadata: _Billing | None = None


class _Transcript(msgspec.Struct):
    results: list[_Result] = []


class _Inline(msgspec.Struct):
    transcript: _Transcript | None = None


class _File(msgspec.Struct):
    inlineResult: _Inline | None = None
    inline_result: _Inline | None = None
    transcript: _Transcript | None = None
    error: _Status | None = None

    @property
    def words(self) -> _Transcript | None:
        inline = self.inlineResult or self.inline_result
        return (inline and inline.transcript) or self.transcript


class _Files(VendorMessage):
    """The response of v2's `BatchRecognize`, by the URI of each audio file."""

    files: dict[Annotated[str, msgspec.Meta(pattern="://")], _File] = field(name="results")

    @property
    def failure(self) -> str | None:
        for file in self.files.values():
            if file.error and file.error.reason:
                return file.error.reason
            if file.words is None:
                return "the words were written to Cloud Storage; read that file instead"
        return None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        for uri, file in self.files.items():
            for result in _recording(file.words.results if file.words else ()):
                if len(self.files) > 1:
                    result.meta, result.repeatable = {"uri": uri}, False
                yield result


class _Outcome(msgspec.Struct):
    results: list[_Result] | dict[str, _File] = []


class _Operation(VendorMessage):
    name: str | None = None
    done: bool | None = None
    metadata: dict[str, Any] | None = None
    response: _Outcome | None = None
    error: _Status | None = None

    def __post_init__(self) -> None:
        described = "speech" in str((self.metadata or {}).get("@type"))
        if not described and not (self.done and (self.response or self.error)):
            raise ValueError("Object missing required field `response`")

    @property
    def failure(self) -> str | None:
        if self.response is None:
            return (self.error and self.error.reason) or "the operation has not finished"
        found = self.response.results
        return _Files(found).failure if isinstance(found, dict) else None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        found = self.response.results if self.response else []
        yield from (
            _Files(found).results(held, leg) if isinstance(found, dict) else _recording(found)
        )


FORMAT = vendor_format("google", _Response, _Control, _Files, _Operation)
