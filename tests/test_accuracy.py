"""Floors for the bundled models. docs/models.md has the measured figures."""

import json

import pytest

from stream_tagger import Tagger
from stream_tagger_training.corpora.corpus import bare
from tests.cases import answer_of, read_cases, reply
from tests.conftest import run


def failures(model, cases):
    """A case passes if the caller's label has each of its groups."""
    tagger, failed = Tagger(model), []
    for case in cases:
        label = reply(tagger, case["before"], case["text"])
        if not set(case["groups"]) <= (found := {segment.group for segment in label.segments}):
            failed.append((case["text"], found))
    return failed


@pytest.mark.parametrize(("model", "share"), [("calls", 0.06), ("swda", 0.12), ("mrda-full", 0.12)])
def test_service_phrases(model, share):
    cases = [row | {"groups": row["groups"].split()} for row in read_cases("service_checks.tsv")]
    cases += [case | {"text": bare(case["text"])} for case in cases]
    failed = failures(model, cases)
    assert len(failed) <= share * len(cases), failed


def test_hard_turns(tagger):
    """An empty cell accepts anything. `accepted` holds top-level acts or groups."""
    cases, failed, wrong_yeses = read_cases("hard_turns.tsv"), [], []
    for case in cases:
        label = reply(tagger, case["before"], case["text"])
        accepted, answers = case["accepted"].split(), case["answers"].split()
        also = {
            "": True,
            "quiet": label.interrupts < 0.5,
            "stops": label.interrupts > 0.5,
            "unfinished": label.complete < 0.5,
        }
        if (
            (accepted and not {label.act, label.group} & set(accepted))
            or (answers and answer_of(label) not in answers)
            or not also[case["also"]]
        ):
            failed.append(case["text"])
        if answer_of(label) == "yes" and "yes" not in answers:
            wrong_yeses.append(case["text"])
    assert len(failed) <= 0.1 * len(cases), failed
    assert len(wrong_yeses) <= 2, wrong_yeses


def test_the_shared_development_cases(shared):
    cases = [json.loads(line) for line in (shared / "cases.jsonl").read_text().splitlines()]
    assert len(failures("calls", cases)) <= 1


@pytest.mark.parametrize("model", ["calls", "mrda-full"])
def test_the_shared_behaviour_cases(shared, model):
    folder = shared / "failing-inputs" / "behaviour"
    for case in map(json.loads, (folder / "expected.jsonl").read_text().splitlines()):
        events = map(json.loads, (folder / case["file"]).read_text().splitlines())
        assert Tagger(model).tag_many(events)[-1].group in case["last_groups"], case["file"]


def test_floors_on_real_service_calls(shared):
    [result] = run(
        "evaluate", "--corpus", "service-calls", "--json", "--corpora", shared / "data"
    ).lines
    figures = result["figures"]
    floors = {
        "Oasis accuracy": 0.85,
        "Oasis mean recall": 0.83,
        "DSTC2 yes F1": 0.96,
        "DSTC2 no F1": 0.89,
        "DSTC2 bye F1": 0.98,
        "complete, area under the curve": 0.88,
    }
    assert not {name: figures[name] for name, floor in floors.items() if figures[name] < floor}
    assert figures["Oasis group calibration error"] <= 0.05
    assert figures["DSTC2 answer calibration error"] <= 0.05


def test_the_default_model_on_recognised_chat(shared):
    arguments = "--corpus", "swda", "--condition", "asr", "--corpora", shared / "data"
    [result] = run("evaluate", "--json", *arguments).lines
    assert result["conditions"]["asr"]["group_accuracy"] >= 0.77


@pytest.mark.parametrize(
    ("model", "floors"),
    [
        ("swda", {"transcript": 0.796, "bare": 0.784, "asr": 0.625}),
        ("mrda", {"transcript": 0.908, "bare": 0.829}),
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
