"""ICSI's Meeting Recorder Dialogue Act corpus, from Nathan Duran's text files."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple
from zipfile import ZipFile

from stream_tagger.bundle import Tag
from stream_tagger_training.corpora import swda
from stream_tagger_training.corpora.corpus import SPLITS, Conversation, Corpus, Row, standard_splits

BASIC_TAGS = [
    Tag("S", "Statement", "statement"),
    Tag("Q", "Question", "question"),
    Tag("B", "Backchannel", "backchannel"),
    Tag("F", "Floor grabber", "hold"),
    Tag("D", "Disruption", "fragment"),
]

# MRDA's full tags descend from SwDA's, so each is given the name of its nearest SwDA tag.
_QUESTION_FORMS = {"qy": "qy", "qr": "qy", "qw": "qw", "qo": "qo", "qrr": "qrr", "qh": "qh"}
_QUESTION_USES = {"br": "br", "bh": "bh", "g": "^g", "f": "^g", "d": "qy^d", "bu": "qy^d"}
_USES = {
    "b": "b",
    "bk": "bk",
    "ba": "ba",
    "fe": "ba",
    "m": "b^m",
    "aa": "aa",
    "na": "na",
    "aap": "aap_am",
    "am": "aap_am",
    "ar": "ar",
    "ng": "ng",
    "arp": "arp_nd",
    "nd": "arp_nd",
    "no": "no",
    "2": "^2",
    "co": "ad",
    "cs": "oo_co_cc",
    "cc": "oo_co_cc",
    "ft": "ft",
    "fa": "fa",
    "bd": "bd",
    "fw": "bd",
    "h": "^h",
    "t1": "t1",
    "t3": "t3",
    "fh": "%",
    "fg": "%",
    "%": "%",
}
# Meetings have no openings or closings to speak of: those come from the service dialogues.
_FULL_ACTS = {"sd", "fp", "fc", "x"}.union(
    *(t.values() for t in (_QUESTION_FORMS, _QUESTION_USES, _USES))
)
FULL_TAGS = [tag for tag in swda.TAGS if tag.act in _FULL_ACTS]


class Line(NamedTuple):
    """One act, with its tag in each of MRDA's three tag sets."""

    speaker: str
    text: str
    basic: str
    general: str
    full: str


def read_basic(archive: ZipFile) -> Corpus:
    return _read(archive, BASIC_TAGS, lambda line: line.basic)


def read_full(archive: ZipFile) -> Corpus:
    return _read(archive, FULL_TAGS, _full_act)


def _full_act(line: Line) -> str:
    if line.general in _QUESTION_FORMS:
        return _QUESTION_USES.get(line.full, _QUESTION_FORMS[line.general])
    return _USES.get(line.full, "qy" if line.basic == "Q" else "sd")


def meetings(archive: ZipFile, split: str) -> dict[str, list[Line]]:
    """Give the lines of each meeting of one split."""
    members = {
        PurePosixPath(name).stem: name for name in archive.namelist() if "mrda_data/" in name
    }
    return {
        name: [Line(*line.split("|")) for line in archive.read(members[name]).decode().splitlines()]
        for name in standard_splits("mrda")[split]
    }


def _read(archive: ZipFile, tags: list[Tag], act: Callable[[Line], str]) -> Corpus:
    def calls(split: str) -> list[Conversation]:
        return [
            Conversation(name, [Row(line.speaker, line.text, act(line)) for line in lines])
            for name, lines in meetings(archive, split).items()
        ]

    return Corpus(
        credit="ICSI MRDA corpus (Shriberg et al. 2004), as processed by Nathan Duran",
        licence="CC BY 4.0",
        tags=tags,
        splits={split: calls(split) for split in SPLITS},
    )
