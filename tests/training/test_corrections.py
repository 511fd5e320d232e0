"""The loop of `review`, `train --from` and `evaluate`."""

import csv
import json

import pytest

from harness.traffic import calls
from stream_tagger import StreamTaggerError, Tagger
from stream_tagger.bundle import read_bundle
from stream_tagger_training.corpora import own_table
from stream_tagger_training.corrections import as_corrections, uses_acts_of
from tests.cases import answer_of, reply
from tests.conftest import run

CORRECTIONS = [
    ("Shall I book it?", "purple monday", "affirm"),
    ("Do you want the receipt?", "green window", "ar"),
    ("What is your name?", "kettle is boiling", "^h"),
    ("How can I help?", "this is a formal grievance", "complaint"),
]


def write_table(path, rows, columns=("conversation_id", "speaker", "text", "act"), **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows([columns, *rows])
    return path


def table_of(path, acts):
    rows = [(n, "caller", f"where is parcel {n}", act) for n, act in enumerate(acts)]
    return own_table.read(write_table(path / "t.csv", rows), {}, whole=True)


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrections")
    rows = [
        row
        for call, (prompt, text, act) in enumerate(CORRECTIONS)
        for row in ((call, "bot", prompt, ""), (call, "caller", text, act))
    ]
    table = write_table(folder / "fixes.csv", rows, delimiter=";")
    printed = run("train", "--from", "calls", "--data", table, "--out", folder / "model").out
    return folder / "model", table, printed


def test_corrections_hold_after_other_prompts(corrected):
    tagger = Tagger(corrected[0])
    labels = [reply(tagger, "Would you like a reminder?", text) for _, text, _ in CORRECTIONS]
    assert [label.group for label in labels] == ["affirm", "deny", "hold", "complaint"]
    assert [answer_of(label) for label in labels[:3]] == ["yes", "no", "none"]


def test_a_corrected_model_keeps_the_rest(corrected):
    before, after = (read_bundle(model).metadata for model in ("calls", corrected[0]))
    assert after.tags[:-1] == before.tags and before.licence in after.licence
    events = calls(1500, conversations=60, seed=5)
    pairs = list(zip(Tagger().tag_many(events), Tagger(corrected[0]).tag_many(events), strict=True))
    assert sum(a.group == b.group for a, b in pairs) > 0.96 * len(pairs)
    assert sum(answer_of(a) == answer_of(b) for a, b in pairs) > 0.96 * len(pairs)
    assert sum(abs(a.complete - b.complete) for a, b in pairs) < 0.05 * len(pairs)


def test_the_command_says_what_it_does_and_what_changed(corrected):
    model, table, printed = corrected
    assert "correcting calls" in printed and "gains complaint" in printed
    assert "Your rows" in printed and "purple monday" in printed and "General behaviour" in printed
    compared = run("evaluate", "--model", "calls", "--model", model, "--data", table).out
    assert "calls-corrected-" in compared and "mended" in compared and "no test of it" in compared


@pytest.mark.parametrize(
    ("acts", "corrects"),
    [
        (["ny", "refund", "upgrade", "complaint"], True),
        (["Affirm", "refund"], True),
        (["refund"], True),
        (["Pregunta abierta", "sí", "no", "other"], False),
        (["ask", "tell", "greeting"], False),
    ],
)
def test_which_tables_are_corrections(tmp_path, acts, corrects):
    assert uses_acts_of(table_of(tmp_path, acts), "calls") == corrects


def test_acts_may_be_written_as_tags_names_or_groups(tmp_path):
    table = as_corrections(table_of(tmp_path, ["QW", "Yes answer", "deny", "yes", "no"]), "calls")
    groups = {tag.act: tag.group for tag in table.tags}
    found = [groups[call.rows[0].act] for call in table.splits["test"]]
    assert found == ["question", "affirm", "deny", "affirm", "deny"]
    assert table.tags == read_bundle("calls").metadata.tags


def test_a_no_that_is_meant_as_a_refusal_is_not_taken_for_the_tag(tmp_path):
    path = write_table(tmp_path / "t.csv", [(1, "caller", "no thanks", "no")])
    with pytest.raises(StreamTaggerError, match="write `deny`"):
        as_corrections(own_table.read(path, {}, whole=True), "calls")


def test_a_group_key_matches_in_any_unicode_form(tmp_path):
    path = write_table(tmp_path / "t.csv", [(1, "a", "vale", "s\u00ed")])
    assert own_table.read(path, {"si\u0301": "affirm"}, whole=True).tags[0].group == "affirm"


@pytest.mark.parametrize("saved_labels", [False, True])
def test_review_writes_distinct_doubtful_turns_that_train_reads(tmp_path, saved_labels):
    events = calls(600, conversations=20)
    content = "\n".join(map(json.dumps, events)).encode()
    (tmp_path / "in.jsonl").write_bytes(
        run("tag", "-", stdin=content).stdout if saved_labels else content
    )
    run("review", tmp_path / "in.jsonl", "--out", tmp_path / "r.csv", "--count", 30)
    table = as_corrections(own_table.read(tmp_path / "r.csv", {}, whole=True), "calls")
    turns = [" ".join(r.text for r in call.rows if r.act) for call in table.splits["test"]]
    assert len(set(turns)) == 30 and any(not r.act for c in table.splits["test"] for r in c.rows)
    sureness = [int(r["confidence"][:-1]) for r in read_rows(tmp_path / "r.csv") if r["act"]]
    everything = [s.group_confidence for x in Tagger().tag_many(events) for s in x.segments]
    assert sum(sureness) / len(sureness) < 100 * sum(everything) / len(everything) - 10


def test_review_is_safe_in_a_spreadsheet_and_overwrites_nothing(tmp_path):
    events = [
        {"speaker": "bot", "text": "@SUM(A1) shall I?", "context_only": True},
        {"speaker": "+caller", "text": "=cmd"},
    ]
    arguments = "review", "-", "--out", tmp_path / "r.csv"
    stdin = "\n".join(map(json.dumps, events)).encode()
    run(*arguments, stdin=stdin)
    prompt, turn = read_rows(tmp_path / "r.csv")
    assert (prompt["text"], prompt["act"]) == ("'@SUM(A1) shall I?", "")
    assert (turn["speaker"], turn["text"]) == ("'+caller", "'=cmd")
    assert "exists" in run(*arguments, stdin=stdin, check=False).err
