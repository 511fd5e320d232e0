"""What every corpus reader returns."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from stream_tagger.bundle import Tag
from stream_tagger.errors import StreamTaggerError

SPLITS = ("train", "dev", "test")
NON_VERBAL = "x"
NO_ANSWER = "none"
_PUNCTUATION = re.compile(r"[^\w\s'-]|(?<!\w)['-]|['-](?!\w)")


class CorpusError(StreamTaggerError):
    """Training or evaluation data cannot be used."""


class Row(NamedTuple):
    speaker: str
    text: str
    act: str
    """Empty in a row that is only context."""
    continues: bool = False
    """The row goes on with its speaker's previous one, and has that row's act."""
    also: tuple[str, ...] = ()
    """The other acts that it may be, where its corpus does not tell them apart."""
    answer: str = ""
    """What its whole turn amounts to: yes, no, unsure or `NO_ANSWER`; empty if not labelled."""
    unfinished: bool = False
    waits: bool = False
    """A hold earlier in the turn is not over with this row."""


@dataclass(frozen=True)
class Conversation:
    id: str
    rows: list[Row]

    def utterance_numbers(self) -> list[int]:
        """Give, for each row, the place of its utterance in `utterances`."""
        numbers, latest, count = [], {}, 0
        for row in self.rows:
            if not row.continues:
                latest[row.speaker] = count
                count += 1
            numbers.append(latest[row.speaker])
        return numbers

    def utterances(self) -> list[Row]:
        """Give one row for each act, with continuations joined to where it began."""
        joined: list[Row] = []
        for row, number in zip(self.rows, self.utterance_numbers(), strict=True):
            if row.continues:
                joined[number] = joined[number]._replace(text=f"{joined[number].text} {row.text}")
            else:
                joined.append(row)
        return joined


@dataclass(frozen=True)
class Corpus:
    credit: str
    licence: str
    tags: list[Tag]
    splits: dict[str, list[Conversation]] = field(repr=False)

    def act_numbers(self, calls: list[Conversation]) -> npt.NDArray[np.int64]:
        """Give the place in `tags` of each utterance's act."""
        numbers = {tag.act: number for number, tag in enumerate(self.tags)}
        return np.array([numbers[r.act] for call in calls for r in call.rows if not r.continues])

    def of_speaker(self, speaker: str) -> "Corpus":
        corpus = self._only(lambda row: row.speaker == speaker)
        if not any(corpus.splits.values()):
            raise CorpusError(f"the data has no speaker {speaker!r}")
        return corpus

    def without_context(self) -> "Corpus":
        return self._only(lambda row: bool(row.act))

    def _only(self, keep: Callable[[Row], bool]) -> "Corpus":
        def kept(calls: list[Conversation]) -> list[Conversation]:
            filtered = (Conversation(call.id, list(filter(keep, call.rows))) for call in calls)
            return [call for call in filtered if call.rows]

        return replace(self, splits={split: kept(calls) for split, calls in self.splits.items()})


def texts_of(calls: list[Conversation]) -> list[str]:
    return [row.text for call in calls for row in call.utterances()]


def bare(text: str) -> str:
    """Lower case without punctuation; marks inside a word are part of its spelling."""
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())


def standard_splits(corpus: str) -> dict[str, list[str]]:
    """Lee and Dernoncourt's (2016) conversation ids, less SwDA's 12 reserved calls."""
    ids = json.loads((Path(__file__).parent / "splits.json").read_bytes())[corpus]
    return {split: ids[split] for split in SPLITS}
