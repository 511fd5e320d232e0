"""The asr condition: recorded Watson output for SwDA dev calls, scored against timed acts."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import ZipFile

import msgspec

from stream_tagger.engine import Engine
from stream_tagger.events import Utterance
from stream_tagger.formats import load_format
from stream_tagger.formats.recognised import Heard, VendorMessage, utterances_of
from stream_tagger.labels import Segment
from stream_tagger_training.evaluation.conditions import Outcome, label_call, segment_at, vote

_REFERENCE = "reference.jsonl"


class _Act(msgspec.Struct, frozen=True):
    speaker: str
    start: float
    end: float
    act: str


class _Final(NamedTuple):
    event: Utterance
    words: list[Heard]


def recognised(engine: Engine, path: Path, reset_state: bool) -> list[Outcome]:
    outcomes = []
    with ZipFile(path) as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(_REFERENCE)):
            acts = msgspec.json.Decoder(_Act).decode_lines(archive.read(name))
            finals = _finals(archive, PurePosixPath(name).parent)
            labels = label_call(engine, (final.event for final in finals), reset_state)
            heard: defaultdict[_Act, list[tuple[str, Segment]]] = defaultdict(list)
            for (event, words), label in zip(finals, labels, strict=True):
                for word, written in zip(
                    words, re.finditer(r"\S+", event.text or ""), strict=False
                ):
                    middle = ((word.start or 0) + (word.end or 0)) / 2
                    owners = (
                        a for a in acts if a.speaker == event.speaker and a.start <= middle <= a.end
                    )
                    if owner := next(owners, None):
                        heard[owner].append((word.text, segment_at(label, written.start())))
            for act, pairs in heard.items():
                outcomes.append(vote(" ".join(w for w, _ in pairs), act.act, [s for _, s in pairs]))
    return outcomes


def _finals(archive: ZipFile, call: PurePosixPath) -> list[_Final]:
    """Merge both sides in the order that their finals end. One with no word times has no place."""
    watson, finals = load_format("watson"), []
    for side in "AB":
        for line in archive.read(f"{call}/{side}.watson.jsonl").splitlines():
            message = watson.decode(line)
            assert isinstance(message, VendorMessage)
            for result in message.results({}, side):
                if result.final and result.words:
                    finals.append(_Final(next(utterances_of(result, side)), list(result.words)))
    return sorted(finals, key=lambda final: final.event.end or 0)
