import pytest

from tests.files.reading import read, turns


def srt(*bodies, seconds=2.0):
    return "".join(
        f"{n + 1}\n00:00:{n * 2:02},000 --> 00:00:{n * 2 + seconds:06.3f}\n{body}\n\n"
        for n, body in enumerate(bodies)
    )


def test_dashes_and_names_start_turns_and_markup_is_not_speech():
    content = srt(
        *("- Is it blue?\n- Yes.", "<I>Is it hot?</I>", r"{\i1}No.{\i0}", "OLA: New?\nBEN: Yes."),
        *("[SPEAKER_00]: Thanks.", ">> Is it on?", "[door closes]", "-5 degrees,\nand a < b"),
        *('<font color="red">Go --> there</font>', "Here is the thing:\nit broke."),
    )
    assert turns("a.srt", content) == [
        *((None, text) for text in ("Is it blue?", "Yes.", "Is it hot?", "No.")),
        *(("OLA", "New?"), ("BEN", "Yes."), ("SPEAKER_00", "Thanks."), (None, "Is it on?")),
        *((None, text) for text in ("-5 degrees, and a < b", "Go --> there")),
        (None, "Here is the thing: it broke."),
    ]


def test_a_turn_may_start_within_a_line():
    assert turns("a.srt", srt("-Is it? -Yes.", "so >> MARA: Blue? >> No - red.")) == [
        *((None, "Is it?"), (None, "Yes."), (None, "so"), ("MARA", "Blue?"), (None, "No - red.")),
    ]


def test_webex_names_the_speaker_in_the_cues_identifier():
    content = 'WEBVTT\n\n1 "Mara Quill" (123)\n00:00:01.000 --> 00:00:02.000\nHi.'
    assert turns("a.vtt", content) == [("Mara Quill", "Hi.")]


def test_every_zoom_cue_keeps_its_speaker_whatever_the_name():
    call = [("Ola Brandt", "Is it blue?"), ("So Yeon Park", "Yes."), ("Jan de vries", "Is it red?")]
    call += [("Wei You", "25 of them."), ("maria del carmen", "okay")]
    assert turns("a.vtt", srt(*(f"{name}: {words}" for name, words in call))) == call


def test_a_zoom_cue_with_no_name_is_not_given_one():
    content = srt("Ola: Is it blue?", "the thing is: it broke", "Ben: Oh.", "My answer is: no.")
    assert [speaker for speaker, _ in turns("a.vtt", content)] == ["Ola", None, "Ben", None]


def test_teams_parts_of_an_utterance_are_joined_across_an_interruption():
    content = (
        "WEBVTT\n\nab/14-0\n00:03.100 --> 00:05.000\n<v Ola>Is the\nkettle</v>\n\n"
        "ab/15-0\n0:0:4.0 --> 0:0:4.500\n<v Ben>Mm.</v>\n\n"
        "ab/14-1\n00:05.000 --> 00:06.000\n<v Ola>blue?</v>"
    )
    assert [(e.speaker, e.text, e.start, e.end) for e in read("a.vtt", content).events] == [
        ("Ola", "Is the kettle blue?", 3.1, 6),
        ("Ben", "Mm.", 4, 4.5),
    ]


@pytest.mark.parametrize("tagged", [True, False])
def test_rolling_captions_give_each_line_once(tagged):
    lines, content, before = ["is it blue", "yes", "yes", "good to hear"], "WEBVTT\n\n", " "
    for n, line in enumerate(lines):
        shown = line.replace(" ", f"<00:00:0{n}.500><c> ", 1) + "</c>" if tagged else line
        content += f"00:00:0{n}.010 --> 00:00:0{n + 1}.000 align:start\n{before}\n{shown}\n\n"
        content += f"00:00:0{n + 1}.000 --> 00:00:0{n + 1}.010 align:start\n{line}\n \n\n"
        before = line
    assert turns("a.vtt", content) == [(None, line) for line in lines]


def test_captions_that_roll_without_short_cues():
    assert turns("a.srt", srt("one", "one\ntwo", "two\nthree")) == [
        (None, word) for word in ("one", "two", "three")
    ]


def test_a_repeat_in_ordinary_subtitles_counts():
    assert turns("a.srt", srt("Yes.", "Yes.", "Yes.\nI do.")) == [
        (None, text) for text in ("Yes.", "Yes.", "Yes. I do.")
    ]


def test_meet_puts_two_speakers_in_a_cue():
    content = "0:00:00.000,0:00:04.000\n(Mara Quill)\nIs it blue?\n-\n \n(tobin)\nNo.\n\n"
    content += "0:00:04.000,0:00:08.000\n()\nHello?\n"
    assert turns("a.sbv", content) == [
        ("Mara Quill", "Is it blue?"),
        ("tobin", "No."),
        (None, "Hello?"),
    ]


def test_only_an_empty_line_ends_a_cue():
    content = "WEBVTT\nKind: captions\n\n00:00.100 --> 00:02.000\n \nis<c> it</c>\n \nblue\n"
    assert turns("a.vtt", content) == [(None, "is it blue")]


def test_an_absurd_entity_costs_nothing_else():
    assert turns("a.vtt", srt("one", f"&#{'1' * 5000};", "two"))[::2] == [
        (None, "one"),
        (None, "two"),
    ]
