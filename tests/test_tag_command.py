import csv
import io
import json
import select
import subprocess

import jsonschema
import msgspec
import pytest

from harness.messages import deepgram, flux
from harness.processes import COMMAND, ROOT
from tests.conftest import run

TURNS = [("Ann Lee", "Is it ready, then?"), ("Bo", "The thing is: it's late & wet.")]
EVENTS = [{"speaker": speaker, "text": text} for speaker, text in TURNS]
(_, FIRST), (_, SECOND) = TURNS
FILES = {
    "lines.jsonl": "".join(json.dumps(event) + "\n\n" for event in EVENTS),
    "array.json": json.dumps(EVENTS),
    "pretty-array.json": json.dumps(EVENTS, indent=2),
    "flat.json": json.dumps([event | {"meta": [{}, {"a": "}"}]} for event in EVENTS], indent=0),
    "pretty.log": "".join(json.dumps(event, indent=2) for event in EVENTS),
    "plain.csv": f'speaker,text\nAnn Lee,"{FIRST}"\nBo,{SECOND}\n',
    "excel.CSV": f"sep=;\nTranscript;\n;\n Speaker ;TEXT;Start Time\n"
    f"Ann Lee;{FIRST};1,5\n;;\nBo;{SECOND};0:02\n",
    "tabs.tsv": f"Utterance\tSpeaker\n{FIRST}\tAnn Lee\n{SECOND}\tBo",
    "zoom.vtt": f"WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nAnn Lee: {FIRST}\n\n"
    f"2\n00:00:02.000 --> 00:00:03.000\nBo: {SECOND}\n",
    "teams.vtt": "WEBVTT\n\nNOTE made up\n\nid/1-0\n0:0:1.0 --> 0:0:2.0 align:start\n"
    "<v Ann Lee>Is it ready,\nthen?</v>\n"
    "00:02.000 --> 00:03.000\n<v Bo>The thing is: it's <i>late</i> &amp; wet.</v>",
    "subtitles.srt": f"1\n00:00:01,000 --> 00:00:02,000\nAnn Lee: {FIRST}\n\n\n"
    f"2\n00:00:02,000 --> 00:00:03,000\nBo: {SECOND}\n",
    "typed.txt": f"[00:01] Ann Lee: {FIRST}\n\nBo:\n{SECOND}\n",
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_as_windows_saves_it(tmp_path, name):
    path = tmp_path / name
    path.write_text(FILES[name], encoding="utf-8-sig", newline="\r\n")
    labels = run("tag", path).lines
    assert [(label["speaker"], label["text"]) for label in labels] == TURNS
    assert {label["conversation_id"] for label in labels} == {path.stem}


@pytest.mark.parametrize(
    ("form", "content", "bad_lines"),
    [
        (
            "json",
            b'{"text": "one"}\n{"text": "cut\n{"text":\n{"text": 5}\n'
            b'words\n{"text": "\xff"}\n{"text": "two"}',
            [2, 3, 4, 5, 6],
        ),
        (
            "csv",
            b'speaker,text,final\na,one,\na,b,c,d\na,b,perhaps\na,\xe9\na,two\na,"open',
            [3, 4, 5, 7],
        ),
        (
            "srt",
            b"1\n0:01 --> 0:02\none\n\n2\n0:02 --> soon\nlost\n\nstray\n\n0:03 --> 0:04\ntwo",
            [6, 9],
        ),
        (
            "msgpack",
            b"".join(map(msgspec.msgpack.encode, [{"text": "one"}, 7, {"text": "two"}])) + b"\x81",
            [2, 4],
        ),
    ],
)
def test_bad_lines_are_reported_and_the_rest_is_labelled(form, content, bad_lines):
    result = run("tag", "-", "--format", form, stdin=content, check=False)
    assert result.returncode == 1
    assert [label["text"] for label in result.lines] == ["one", "two"]
    assert [line.split(":")[0] for line in result.err.splitlines() if "stdin" in line] == [
        f"stdin, line {n}" for n in bad_lines
    ]


@pytest.mark.parametrize(
    ("form", "content", "cause"),
    [
        ("csv", b"who,said\na,b\n", "`text` column"),
        ("csv", "text\nhello\n".encode("utf-16"), "UTF-8"),
        ("json", json.dumps(deepgram("hello")).encode(), "--format"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(form, content, cause):
    result = run("tag", "-", "--format", form, stdin=content, check=False)
    assert result.returncode == 1 and cause in result.err and not result.lines


@pytest.mark.parametrize(
    ("arguments", "first", "each"),
    [
        ([], b"", b'{"text": "hello"}\n'),
        ([], b"", b'{"role": "user", "content": "hello"}\n'),
        (
            [],
            b'{"type": "SpeechStarted"}\n',
            json.dumps(flux("hello", final=False)).encode() + b"\n",
        ),
        (["--format", "text"], b"", b"Ann: hello\n"),
        (["--format", "csv"], b"speaker,text\n", b'Ann,"hello"\n'),
        (["--format", "vtt"], b"WEBVTT\n\n", b"00:01.000 --> 00:02.000\nhello\n\n"),
    ],
)
def test_labels_come_as_input_arrives(arguments, first, each):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*COMMAND, "tag", "-", *arguments], **pipes) as tag:
        tag.stdin.write(first)
        for _ in range(3):
            tag.stdin.write(each)
            assert select.select([tag.stdout], [], [], 60)[0]
            assert json.loads(tag.stdout.readline())["conversation_id"] == "default"


@pytest.mark.parametrize(("redirection", "stream"), [("<&-", "input"), (">&-", "output")])
def test_a_closed_stream_is_reported_in_one_line(redirection, stream):
    command = ["sh", "-c", f'"$@" tag - {redirection}', "sh", *COMMAND]
    result = subprocess.run(command, input="", capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.endswith(f"Error: standard {stream} is closed\n")


@pytest.mark.parametrize(
    ("form", "content", "ending"),
    [
        ("json", b'{"text": "one"}\n{"text": 5}', "1 refused; the rest went through"),
        ("json", b'{"text": 5}', "1 refused; nothing was read"),
        ("msgpack", b"\x81\xa4text\xa1a\xc1\x81\xa4text\xa1b", "reading stopped at line 2"),
        ("deepgram", b'{"type": "Metadata"}', "no speech to label"),
    ],
)
def test_the_last_message_says_what_became_of_the_rest(form, content, ending):
    assert run("tag", "-", "--format", form, stdin=content, check=False).err.endswith(f"{ending}\n")


def test_a_recognisers_connection_error_is_shown():
    log = json.dumps({"message": "Error", "type": "quota_exceeded", "reason": "No credit"}).encode()
    assert "line 1: speechmatics reports an error: No credit" in run("tag", "-", stdin=log).err


def test_the_table_and_the_csv_show_the_turns_decisions():
    call = b'{"speaker": "a", "text": "Is it blue?"}\n{"speaker": "b", "text": "Yes."}'
    label = run("tag", "-", stdin=call).lines[1]
    row = list(csv.DictReader(io.StringIO(run("tag", "-", "--output", "csv", stdin=call).out)))[1]
    assert list(row)[-4:] == ["answer", "answer_confidence", "interrupts", "complete"]
    assert (row["answer"], float(row["interrupts"])) == ("yes", label["interrupts"])
    table = run("tag", "-", "--output", "table", stdin=call).out.splitlines()
    assert table[2][table[0].index("answer") :].split()[:2] == ["yes", f"{label['interrupts']:.2f}"]


def test_words_that_are_held_at_the_end_of_a_log_are_labelled():
    log = json.dumps(deepgram("cancel it", speech_final=False)).encode()
    assert [x.get("text") for x in run("tag", "-", "--format", "deepgram", stdin=log).lines] == [
        None,
        "cancel it",
    ]


def test_speech_stays_text_in_a_spreadsheet_and_a_terminal():
    event = json.dumps({"speaker": "@me", "text": "=SUM(A1) \x1b]0;title\x07 [red]"}).encode()
    [row] = csv.DictReader(io.StringIO(run("tag", "-", "--output", "csv", stdin=event).out))
    assert row["speaker"] == "'@me" and row["text"].startswith("'=SUM")
    assert "\x1b" not in row["text"]
    table = run("tag", "-", "--output", "table", "--no-split", stdin=event).out
    assert "[red]" in table and "\x07" not in table and "\x1b" not in table


def test_the_schemas_describe_real_messages():
    call = ROOT / "examples" / "call.jsonl"
    event, label = (json.loads(run("schema", kind).out) for kind in ("event", "label"))
    for line in call.read_text().splitlines():
        jsonschema.validate(json.loads(line), event)
    for found in run("tag", call).lines:
        jsonschema.validate(found, label)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"text": 5}, event)
