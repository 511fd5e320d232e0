"""Speechmatics: real-time messages and batch transcripts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from stream_tagger.events import Seconds
from stream_tagger.formats import pieces
from stream_tagger.formats.pieces import Pieces, Token, words_of
from stream_tagger.formats.recognised import (
    HeardWord,
    Held,
    Result,
    VendorMessage,
    turns_of,
    whole_recording,
)
from stream_tagger.formats.variants import vendor_format


class _Alternative(msgspec.Struct, gc=False):
    content: str
    speaker: str | None = None


class _Item(msgspec.Struct):
    type: Literal["word", "punctuation", "entity", "speaker_change"]
    alternatives: list[_Alternative] | None = None
    start_time: Seconds | None = None
    end_time: Seconds | None = None
    channel: str | None = None
    attaches_to: str | None = None


def _tokens(items: Iterable[_Item]) -> list[Token]:
    tokens, leads = [], ""
    for item in items:
        for best in (item.alternatives or ())[:1]:
            if item.attaches_to == "next":
                leads = best.content
                continue
            word = HeardWord(leads + best.content, item.start_time, item.end_time, best.speaker)
            tokens.append(Token(word, attached=item.type == "punctuation"))
            leads = ""
    return tokens


class _Metadata(msgspec.Struct):
    transcript: str = ""
    start_time: Seconds | None = None
    end_time: Seconds | None = None


class _Live(VendorMessage, tag_field="message", kw_only=True):
    channel: str | None = None


class _Partial(_Live, tag="AddPartialTranscript"):
    """A guess at the audio since the last `AddTranscript`."""

    metadata: _Metadata
    items: list[_Item] = msgspec.field(default=[], name="results")

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        channel = self.channel or (self.items[0].channel if self.items else None)
        key = f"speechmatics/{leg}/{channel}"
        stream = pieces.load(held, key, Pieces(leg, channel))
        text, start, end = msgspec.structs.astuple(self.metadata)
        whole = [Token(HeardWord(text.strip(), start, end), attached=False)] if text.strip() else []
        yield from self._add_to(stream, _tokens(self.items) or whole)
        pieces.store(held, key, stream)

    def _add_to(self, stream: Pieces, tokens: list[Token]) -> Iterator[Result]:
        if tokens:
            yield from stream.interim(tokens)


class _Fixed(_Partial, tag="AddTranscript"):
    """Words that will not change, often only one or two."""

    def _add_to(self, stream: Pieces, tokens: list[Token]) -> Iterator[Result]:
        if tokens and stream.is_repeat(str(tokens)):
            return
        yield from stream.add(tokens)
        if stream.text.endswith((".", "?", "!")) or stream.silent_until(self.metadata.end_time):
            yield from stream.close()
        elif tokens:
            yield from stream.interim(())


class _EndOfUtterance(_Live, tag="EndOfUtterance"):
    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        return pieces.close_streams(held, "speechmatics", leg, self.channel)


class _EndOfTranscript(_EndOfUtterance, tag="EndOfTranscript"):
    pass


class _Started(_EndOfUtterance, tag="RecognitionStarted"):
    """After a reconnect, what the last session left is an utterance of its own."""


class _Error(_Live, tag="Error"):
    reason: str | None = None

    @property
    def connection_error(self) -> str:
        return self.reason or "no reason is given"


class _Control(VendorMessage):
    message: Literal[
        "AudioAdded", "ChannelAudioAdded", "AudioEventStarted", "AudioEventEnded", "Info",
        "Warning", "AddTranslation", "AddPartialTranslation", "SpeakersResult", "LanguageInfo",
    ]  # fmt: skip


class _Batch(VendorMessage):
    format: str
    items: list[_Item] = msgspec.field(name="results")
    message: None = None

    def results(self, held: Held, leg: str | None) -> list[Result]:
        channels = defaultdict(list)
        for item in self.items:
            channels[item.channel].append(item)
        return whole_recording(
            turn
            for channel, items in channels.items()
            for turn in turns_of(channel, words_of(_tokens(items)))
        )


class _Details(msgspec.Struct):
    status: Literal["running", "done", "rejected", "deleted", "expired"]
    errors: list[dict[str, Any]] | None = None


class _Job(VendorMessage):
    job: _Details
    items: None = msgspec.field(default=None, name="results")

    @property
    def failure(self) -> str:
        reasons = "".join(f"; {error.get('message')}" for error in (self.job.errors or ())[:1])
        return f"the message describes a job whose status is {self.job.status}{reasons}"


FORMAT = vendor_format(
    "speechmatics",
    _Partial | _Fixed | _EndOfUtterance | _EndOfTranscript | _Started | _Error,
    _Control,
    _Batch,
    _Job,
)
