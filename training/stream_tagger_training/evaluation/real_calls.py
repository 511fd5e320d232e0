"""Scoring real service calls, whose events carry their reference labels in `meta`.

docs/models.md describes the three files of the archive and how each is scored.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from zipfile import ZipFile

import msgspec
from sklearn.metrics import f1_score, roc_auc_score

from stream_tagger import Label, Segment, Tagger
from stream_tagger_training.corpora.archives import archive_path, read_archive
from stream_tagger_training.evaluation.calibration_error import bins_of, calibration_error
from stream_tagger_training.evaluation.conditions import segment_at
from stream_tagger_training.evaluation.decisions import Figures

ARCHIVE = "service-calls"
_FILES = ("oasis", "dstc2", "cut-turns")


def score_real_calls(model: str | Path, corpora: Path) -> Figures:
    """Give each figure by its name. Raises `CorpusError` if the archive is not in `corpora`."""

    def labels(archive: ZipFile) -> list[list[Label]]:
        files = (archive.read(f"{name}.jsonl").splitlines() for name in _FILES)
        return [Tagger(model).tag_many(map(msgspec.json.decode, lines)) for lines in files]

    oasis, dstc2, cut_turns = read_archive(ARCHIVE, archive_path(ARCHIVE, corpora), labels)
    return _operator_calls(oasis) | _bot_calls(dstc2) | _cut_turns(cut_turns)


def _main_segment(label: Label, start: int, end: int) -> Segment:
    """Give a segment of the group that most words between two characters have."""
    words = re.finditer(r"\S+", (label.text or "")[start:end])
    segments = [segment_at(label, start + word.start()) for word in words]
    group = Counter(segment.group for segment in segments).most_common(1)[0][0]
    return next(segment for segment in segments if segment.group == group)


def _operator_calls(labels: list[Label]) -> Figures:
    confidences, right = [], []
    by_group: defaultdict[str, list[bool]] = defaultdict(list)
    for label in labels:
        for act in (act for act in label.meta if act["groups"]):
            segment = _main_segment(label, *act["span"])
            confidences.append(segment.group_confidence)
            right.append(segment.group in act["groups"])
            by_group[act["groups"][0]].append(right[-1])
    return {
        "Oasis accuracy": mean(right),
        "Oasis mean recall": mean(map(mean, by_group.values())),
        "Oasis group calibration error": calibration_error(bins_of(confidences, right)),
    }


def _bot_calls(labels: list[Label]) -> Figures:
    heard = [label for label in labels if label.meta["heard"]]
    said = [label.meta["answer"] for label in heard]
    found = [label.answer and label.answer.value for label in heard]
    closings = [any(segment.group == "closing" for segment in label.segments) for label in heard]
    answers = [(label.answer, label.meta["answer"]) for label in heard if label.answer]
    bins = bins_of([a.confidence for a, _ in answers], [a.value == value for a, value in answers])
    return {
        **{
            f"DSTC2 {value} F1": f1_score([a == value for a in said], [a == value for a in found])
            for value in ("yes", "no")
        },
        "DSTC2 bye F1": f1_score([label.meta["bye"] for label in heard], closings),
        "DSTC2 answer calibration error": calibration_error(bins),
    }


def _cut_turns(labels: list[Label]) -> Figures:
    chances = [label.complete for label in labels if label.complete is not None]
    if not chances:
        return {}
    whole = [label.meta["complete"] for label in labels]
    return {
        "complete, area under the curve": roc_auc_score(whole, chances),
        "complete calibration error": calibration_error(bins_of(chances, whole)),
    }
