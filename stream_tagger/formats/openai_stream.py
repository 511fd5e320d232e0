"""OpenAI's streamed transcripts: deltas, then any diarised segments, then the whole text again."""

from collections.abc import Iterator

from stream_tagger.events import Seconds
from stream_tagger.formats import pieces
from stream_tagger.formats.pieces import Pieces
from stream_tagger.formats.recognised import Held, Result, VendorMessage

# Transcripts can finish out of order, but one that is this far behind has been cut off.
_MOST_OPEN_ITEMS = 8


class _OfItem(VendorMessage, kw_only=True):
    item_id: str | None = None
    """The Realtime API's stretch of audio. A streamed file has none."""

    def _key(self, leg: str | None) -> str:
        return f"openai/{leg}/{self.item_id or ''}"

    def _open(self, held: Held, leg: str | None) -> Pieces:
        return pieces.load(held, self._key(leg), Pieces(leg, request_id=self.item_id or ""))

    def _keep(self, held: Held, leg: str | None, item: Pieces) -> Iterator[Result]:
        pieces.store(held, self._key(leg), item)
        for key in [key for key in held if key.startswith(f"openai/{leg}/")][:-_MOST_OPEN_ITEMS]:
            yield from pieces.load(held, key, item).close()
            del held[key]

    def _finish(self, held: Held, leg: str | None, text: str) -> Iterator[Result]:
        given_in_segments = self._open(held, leg).seen
        held.pop(self._key(leg), None)
        if not given_in_segments:
            yield Result(text, id=self.item_id, unique_id=True)


class Delta(_OfItem, tag="transcript.text.delta"):
    delta: str | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        item = self._open(held, leg)
        # The whole text comes at the end, so a long file needs no more than its start.
        if self.delta and len(item.text) <= pieces.LONGEST_HELD_CHARACTERS:
            item.text += self.delta
            yield from self._keep(held, leg, item)
            yield item.result(final=False)


class Segment(_OfItem, tag="transcript.text.segment"):
    text: str
    id: str | None = None
    speaker: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        item = self._open(held, leg)
        if not item.is_repeat(f"{self.id} {self.start} {self.end} {self.text}"):
            item.text = ""
            yield from self._keep(held, leg, item)
            yield Result(
                self.text,
                id=self.id,
                start=self.start,
                end=self.end,
                speaker=self.speaker,
                repeatable=False,
            )


class Done(_OfItem, tag="transcript.text.done"):
    text: str

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        return self._finish(held, leg, self.text)


class Completed(_OfItem, tag="conversation.item.input_audio_transcription.completed"):
    transcript: str

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        return self._finish(held, leg, self.transcript)


FileEvent = Delta | Segment | Done
