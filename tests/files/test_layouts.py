"""Every layout gives back the turns that were written in it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.layouts import LAYOUTS, WORD_LAYOUTS
from stream_tagger.errors import StreamTaggerError
from tests.files.reading import read, turns

CALL = [
    ("Mara Quill", "Did the pallets reach the depot?"),
    ("Tobin Ashgrove", "Yes, they came in before lunch."),
    ("Mara Quill", "Could you count them for me?"),
    ("Tobin Ashgrove", "No, the scanner is flat."),
]
NAMES = [
    *("Mara Quill", "So Yeon Park", "Jan de vries", "Wei You", "Ola's iPhone", "Speaker 2"),
    *("Brandt, Ola (Sales)", "Ola Brandt | Acme IT", "maria del carmen", "agent", "Will", "I"),
    *(
        "田中 太郎",
        "Ørjan Æ",
        "Dr. A. Okafor",
        "SPEAKER_00",
        "+44 7700 900123",
        "Ola Brandt (she/her)",
    ),
]
SPEECH = [
    *("Yes.", "Okay", "mm-hmm", "Is it blue, or red?", "The thing is: it's late.", "25 of them."),
    *("Let's meet at 10:30", "10:30 suits me.", 'She said "no" twice.', "Thanks a lot", "42."),
    *("see you at 9:15 then", "It's at https://example.org now.", "Well; maybe | not."),
]


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("length", [2, 4])
def test_a_call_in_each_layout(name, length):
    content = LAYOUTS[name](CALL[:length])
    assert turns(name, content) == CALL[:length]
    assert turns(name, "\ufeff" + content.replace("\n", "\r\n")) == CALL[:length]


@pytest.mark.parametrize("layout", WORD_LAYOUTS)
def test_a_call_in_each_kind_of_word_document(layout):
    content = WORD_LAYOUTS[layout](CALL)
    assert turns("call.docx", content) == turns("-", content) == CALL


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=40)
@given(st.lists(st.sampled_from(NAMES), min_size=2, max_size=3, unique=True), st.data())
def test_any_names_and_speech_in_each_layout(name, names, data):
    call = [(speaker, data.draw(st.sampled_from(SPEECH))) for speaker in names * 3]
    assert turns(name, LAYOUTS[name](call)) == call


SEEDS = [*LAYOUTS.items(), ("call.docx", WORD_LAYOUTS["teams"])]
JUNK = st.sampled_from([*'\n\t "{}[]():,-<>&#\\\0', "\n\n", "-->", "0:01", "<v ", "\udcff", "null"])


@pytest.mark.parametrize(("name", "write"), SEEDS, ids=[name for name, _ in SEEDS])
@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), JUNK), max_size=4))
def test_a_damaged_file_is_read_or_refused_in_one_line(name, write, changes):
    content = write(CALL)
    content = content if isinstance(content, bytes) else content.encode()
    for share, length, junk in changes:
        place = int(share * len(content))
        content = (
            content[:place] + junk.encode(errors="surrogateescape") + content[place + length :]
        )
    try:
        outcome = read(name, content)
    except StreamTaggerError as error:
        reasons = [str(error)]
    else:
        reasons = [reason for _, reason in outcome.refusals]
        assert outcome.lines == sorted(outcome.lines)
    assert not any("\n" in reason or "pallets" in reason for reason in reasons)


def test_the_published_layouts(shared):
    folder = shared / "failing-inputs" / "files"
    for case in map(json.loads, (folder / "expected.jsonl").read_text().splitlines()):
        events = read(case["file"], (folder / case["file"]).read_bytes()).events
        found = [
            {field: getattr(event, field) for field in expected}
            for event, expected in zip(events, case["expect"], strict=True)
        ]
        assert found == case["expect"], case["file"]
