"""What every corpus reader returns."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from stream_tagger.bundle import Tag
from stream_tagger.errors import StreamTaggerError

SPLITS = ("train", "dev", "test")
NON_VERBAL = "x"
_PUNCTUATION = re.compile(r"[^\w\s'-]|(?<!\w)['-]|['-](?!\w)")


class CorpusError(StreamTaggerError):
    """Training or evaluation data cannot be used."""


class Row(NamedTuple):
    speaker: str
    text: str
    act: str
    continues: bool = False
    """The row goes on with its speaker's previous one, and has that row's act."""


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
        def turns(calls: list[Conversation]) -> list[Conversation]:
            kept = (Conversation(c.id, [r for r in c.rows if r.speaker == speaker]) for c in calls)
            return [call for call in kept if call.rows]

        splits = {split: turns(calls) for split, calls in self.splits.items()}
        if not any(splits.values()):
            raise CorpusError(f"the data has no speaker {speaker!r}")
        return replace(self, splits=splits)

    def targets(self, calls: list[Conversation]) -> npt.NDArray[np.float32]:
        return np.eye(len(self.tags), dtype=np.float32)[self.act_numbers(calls)]


def texts_of(calls: list[Conversation]) -> list[str]:
    return [row.text for call in calls for row in call.utterances()]


def bare(text: str) -> str:
    """Lower case without punctuation; marks inside a word are part of its spelling."""
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())


def standard_splits(corpus: str) -> dict[str, list[str]]:
    """Lee and Dernoncourt's (2016) conversation ids, less SwDA's 12 reserved calls."""
    ids = json.loads((Path(__file__).parent / "splits.json").read_bytes())[corpus]
    return {split: ids[split] for split in SPLITS}
