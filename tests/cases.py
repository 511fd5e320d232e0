"""Development cases: invented and model-labelled.

They show kinds of error and help to choose between models. Many of their commoner phrases also
occur in the written training calls, so a score on them is not a held-out one.
"""

import csv
from pathlib import Path


def read_cases(name):
    with (Path(__file__).parent / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def reply(tagger, before, text, **fields):
    """Label the caller's turn in a call of two turns."""
    tagger.tag(before, speaker="bot", context_only=True)
    return tagger.tag(text, speaker="caller", end_of_conversation=True, **fields)


def answer_of(label):
    return label.answer.value if label.answer else "none"
