"""Circa: indirect answers to yes-no questions, with what listeners took them to mean."""

import csv
from zipfile import ZipFile

from stream_tagger_training.corpora.archives import members
from stream_tagger_training.corpora.corpus import NO_ANSWER, Conversation
from stream_tagger_training.service_calls.script import AGENT, CALLER
from stream_tagger_training.sources.rows import chained, row

_MEANINGS = {
    "Yes": ("na aa sd", "yes"),
    "No": ("ng arp_nd ar sd", "no"),
    "Yes, subject to some conditions": ("sd maybe", "unsure"),
    "In the middle, neither yes nor no": ("maybe no sd", "unsure"),
}


def read(archive: ZipFile) -> list[Conversation]:
    lines = archive.read(members(archive, "circa-data.tsv")[0]).decode().splitlines()
    exchanges = [
        [
            row(AGENT, record["question-X"], "qy qy^d", NO_ANSWER),
            row(CALLER, record["answer-Y"], *_MEANINGS[record["goldstandard1"]]),
        ]
        for record in csv.DictReader(lines, delimiter="\t")
        if record["goldstandard1"] in _MEANINGS
    ]
    return chained("circa", exchanges)
