import zipfile
from io import BytesIO

import pytest

from harness.layouts import LAYOUTS
from stream_tagger.errors import StreamTaggerError
from tests.files.reading import read, turns
from tests.files.test_layouts import CALL


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "Ann: Is it ready?\nBo: No.\nThe thing is: it's late.\n",
            [("Ann", "Is it ready?"), ("Bo", "No."), ("Bo", "The thing is: it's late.")],
        ),
        (
            "ann: is it ready\nbo: no\nthe thing is: it broke\n",
            [("ann", "is it ready"), ("bo", "no"), ("bo", "the thing is: it broke")],
        ),
        ("Hello?\nAnn: Hi.\nBo: Hi.", [(None, "Hello?"), ("Ann", "Hi."), ("Bo", "Hi.")]),
        ("Ann: Hello\nBo: Hi\n\nCy: Yes", [("Ann", "Hello"), ("Bo", "Hi"), ("Cy", "Yes")]),
        ("Ann: In 2024\n\nBo: Why\n\nAnn: So", [("Ann", "In 2024"), ("Bo", "Why"), ("Ann", "So")]),
        ("Ann: At 10:30\nBo: Yes, 10:30", [("Ann", "At 10:30"), ("Bo", "Yes, 10:30")]),
        (
            "Ann: When?\nBo: 10:30\nI think.",
            [("Ann", "When?"), ("Bo", "10:30"), ("Bo", "I think.")],
        ),
        ("Notes\nAttendees: Ann\n\nAnn: So.\nAnn: Good.", [("Ann", "So."), ("Ann", "Good.")]),
        ("Ann:hello\nBo：25 of them", [("Ann", "hello"), ("Bo", "25 of them")]),
        ("Agent: Hi.\n(laughs) Sorry.", [("Agent", "Hi."), ("Agent", "(laughs) Sorry.")]),
        ("[agent] hi\n[caller] yes", [("agent", "hi"), ("caller", "yes")]),
        (
            "(speaker 0) Hi.\n(speaker ?) Oh.\n(speaker 1) Yes.",
            [("speaker 0", "Hi."), ("speaker ?", "Oh."), ("speaker 1", "Yes.")],
        ),
        (
            "Mara Quill\nIs it blue?\n\nTobin\nYes.\nIt is.\n",
            [("Mara Quill", "Is it blue?"), ("Tobin", "Yes."), ("Tobin", "It is.")],
        ),
        (
            "Mara Quill  0:02\nCould you tell me whether the\nkettle is blue?\nOr red?\n",
            [
                ("Mara Quill", "Could you tell me whether the kettle is blue?"),
                ("Mara Quill", "Or red?"),
            ],
        ),
        (
            "Mara Quill  0:02\nAt 10:30\n\n0:09\nWho is that?\n\nBo  1:02:10\nMe.\n",
            [("Mara Quill", "At 10:30"), (None, "Who is that?"), ("Bo", "Me.")],
        ),
    ],
)
def test_names_are_told_from_speech_by_the_layout(content, expected):
    assert turns("call.txt", content) == expected


@pytest.mark.parametrize(
    "content",
    [
        "Hello there\nHow are you\nYes\nIs it blue\nYes\nThanks a lot",
        "I went there.\nNote: it was shut.\nSo I left.\nThat was all.",
        "Can we meet at 10:30\nYes\nSee you at 10:30",
        "is 10:30 okay\nyes 10:30 is fine",
        "10:30 suits me.\nGood.",
        "[laughter] yeah",
        "Name, message and number?\nSure.",
        "the ratio is 3:1\nsee https://example.org",
    ],
)
def test_lines_of_speech_with_no_speakers_are_kept_whole(content):
    assert turns("call.txt", content) == [(None, line) for line in content.split("\n")]


@pytest.mark.parametrize(
    "content",
    [
        "0:00\ntoday we are repotting\n0:03\ndo you need soil\n",
        "0:00  \ntoday we are repotting\n\n0:03  \ndo you need soil\n\nTranscribed by https://otter.ai",
        "14:02:10 today we are repotting\n14:02:14 do you need soil\n",
        "[0.00s -> 2.40s] today we are repotting\n[2.40s -> 4.00s] do you need soil\n",
        "whisper_init: loading model\n\n[00:00:00.000 --> 00:00:02.000]   today we are repotting\n"
        "[00:00:02.000 --> 00:00:03.000]   [BLANK_AUDIO]\n"
        "[00:00:03.000 --> 00:00:04.000]   do you need soil [SPEAKER_TURN]\n\n"
        "whisper_print_timings: total time = 5 ms\n",
    ],
)
def test_times_and_logs_are_not_speech(content):
    assert turns("a.txt", content) == [(None, "today we are repotting"), (None, "do you need soil")]


@pytest.mark.parametrize(
    "content",
    [
        "Depot check\nDuration 45:10\nRoom 4\n\nAnn Lee 0:02\nReady?\n\nBo 0:06\nYes.\n",
        "Ann Lee 0:02\nReady?\n\nCy Dunn joined the meeting\n\nBo 0:06\nYes.\n",
        "### 00:00:00\n\nAnn Lee: Ready?\n\n### **00:05:00**\n\nBo: Yes.\n",
        "00:00\nAnn Lee: Ready?\n05:00\nBo: Yes.\n",
        "Ann Lee: Ready?\n[Recording paused at 00:04:10]\n---\nBo: Yes.\n",
        "Ann Lee: Ready?\nBo: Yes.\n\nTranskription nach 00:04:40 beendet\n\nMit Fehlern.",
        "Ann Lee: 00:02\nReady?\n\nBo: 00:05\nYes.\n",
        "Ann Lee (0.5-2.4): Ready?\nBo (2.8-4.0): Yes.\n",
        "## Ann Lee\nReady?\n\n## Bo\nYes.\n",
        "Call 7\n=====\nAnn Lee: Ready?\nBo: Yes.",
    ],
)
def test_what_programs_write_between_turns_is_not_speech(content):
    assert turns("call.txt", content) == [("Ann Lee", "Ready?"), ("Bo", "Yes.")]


@pytest.mark.parametrize("content", [b"{\\rtf1 hello}", b"<html>\nhello", b"%PDF-1.7\n"])
def test_other_documents_are_refused(content):
    with pytest.raises(StreamTaggerError, match="save it as"):
        read("call.txt", content)


def test_times_into_the_recording_are_kept_and_times_of_day_are_not():
    def starts(name):
        return [event.start for event in read(name, LAYOUTS[name](CALL)).events]

    assert starts("otter.txt") == starts("whisper-console.txt") == [0, 4, 8, 12]
    assert starts("zoom-captions.txt") == [None] * 4


def test_what_is_left_out_is_reported():
    outcome = read("meet.txt", LAYOUTS["meet.txt"](CALL))
    assert outcome.notices == [(1, "left out as a header"), (10, "left out as a footer")]


@pytest.mark.parametrize(
    "template",
    [
        "<{name} @ 00:0{n}> {words}\n",
        "{name} | 00:00:0{n} | {words}\n",
        "{name}\t00:0{n}\t{words}\n",
        "{words} -- {name}, 14:02:1{n}\n",
        "=== {name} === 2026-05-04 14:0{n} ===\n{words}\n",
        "14:0{n} <{name}> {words}\n",
        "{n}\t{name}\t{words}\n",
        "{name} 00:00:0{n} {words}\n",
        "{name} 0:0{n} {words}\n",
        "{name} | {words}\n",
        "{n}.5 {n}.9 {name} {words}\n",
        "{n}00,{n}90,{name},{words}\n",
        "<{name} @ 00:0{n}>\n{words}\nOne.\nTwo.\nThree.\nFour.\nFive.\n",
    ],
)
def test_an_unknown_layout_is_refused_rather_than_labelled_with_its_times(template):
    content = "".join(template.format(n=n, name=s, words=w) for n, (s, w) in enumerate(CALL))
    outcome = read("call.txt", content)
    assert outcome.turns == CALL or (not outcome.turns and "no layout" in outcome.refusals[0][1])


def test_a_zip_that_is_not_a_small_word_document_is_refused():
    for size, reason in ((10, "not a readable Word document"), (64_000_001, "past the limit")):
        content = BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("word/document.xml", bytes(size))
        with pytest.raises(StreamTaggerError, match=reason):
            read("call.docx", content.getvalue())
