"""Floors for the bundled models. docs/models.md has the measured figures."""

import csv
import json
from pathlib import Path

import pytest

from stream_tagger import Tagger
from stream_tagger_training.corpora.corpus import bare
from tests.conftest import run


def failures(model, cases):
    """A case is a two-turn call that passes if the caller's label has each of its groups."""
    tagger, failed = Tagger(model), []
    for case in cases:
        tagger.tag(case["before"], speaker="agent")
        label = tagger.tag(case["text"], speaker="caller", end_of_conversation=True)
        if not set(case["groups"]) <= (found := {segment.group for segment in label.segments}):
            failed.append((case["text"], found))
    return failed


def service_checks():
    """Invented and model-labelled. They guide the choice of recipes, and nothing trains on them."""
    with (Path(__file__).parent / "service_checks.tsv").open(encoding="utf-8") as file:
        cases = [
            row | {"groups": row["groups"].split()} for row in csv.DictReader(file, delimiter="\t")
        ]
    return cases + [case | {"text": bare(case["text"])} for case in cases]


@pytest.mark.parametrize("model", ["swda", "mrda-full"])
def test_service_phrases(model):
    failed = failures(model, cases := service_checks())
    assert len(failed) <= 0.12 * len(cases), failed


def test_the_held_out_behaviour_cases(shared):
    cases = [json.loads(line) for line in (shared / "cases.jsonl").read_text().splitlines()]
    assert len(cases) - len(failures("swda", cases)) >= 20


@pytest.mark.parametrize(
    ("model", "floors"),
    [
        ("swda", {"transcript": 0.79, "bare": 0.775, "asr": 0.62}),
        ("mrda", {"transcript": 0.905, "bare": 0.82}),
    ],
)
def test_floors_on_the_corpora(shared, model, floors):
    conditions = [f"--condition={condition}" for condition in floors]
    [result] = run(
        "evaluate", "--model", model, "--json", "--corpora", shared / "data", *conditions
    ).lines
    for condition, scores in result["conditions"].items():
        assert scores["accuracy"] >= floors[condition], condition
        if condition == "asr":
            assert scores["count"] == 865 and scores["question_recall"] >= 0.7
        else:
            assert scores["calibration_error"] <= 0.03
