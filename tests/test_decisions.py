"""`answer`, `interrupts` and `complete`, and the act to respond to."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_tagger import Tagger
from stream_tagger.bundle import bundled_names
from tests.cases import answer_of, reply
from tests.conftest import run

OFFER = "Shall I cancel the order?"
STATEMENT = "The standard tariff includes weekend calls."
TAGGERS = {name: Tagger(name) for name in bundled_names()}
every_model = pytest.mark.parametrize("tagger", TAGGERS.values(), ids=TAGGERS)


@pytest.mark.parametrize("final", [True, False])
@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("yes please", "yes"),
        ("go ahead", "yes"),
        ("no thanks", "no"),
        ("I'd rather not", "no"),
        ("yes actually no don't", "no"),
        ("I'm not sure", "unsure"),
        ("what does it cost", "none"),
    ],
)
def test_answers_on_interims_and_finals(tagger, text, answer, final):
    assert answer_of(reply(tagger, OFFER, text, final=final)) == answer


@given(st.lists(st.sampled_from(["yes", "no", "but", "my", "card", "wait", "um"]), min_size=1))
def test_the_decisions_do_not_depend_on_final(words):
    interim, final = (
        reply(TAGGERS["calls"], OFFER, " ".join(words), final=f) for f in (False, True)
    )
    for field in ("answer", "interrupts", "complete", "segments"):
        assert getattr(interim, field) == getattr(final, field)
    assert 0 <= final.interrupts <= 1 and 0 <= final.complete <= 1


def test_listening_does_not_interrupt(tagger):
    nod, protest = (reply(tagger, STATEMENT, text) for text in ("uh-huh", "no that's wrong"))
    assert nod.interrupts < 0.2 and nod.answer is None and protest.interrupts > 0.8


def test_a_sentence_is_complete_only_at_its_end(tagger):
    cut, whole = (
        reply(tagger, "How can I help?", text).complete
        for text in ("i want to change my", "i want to change my address")
    )
    assert cut < 0.3 and whole > 0.6


@pytest.mark.parametrize(
    ("text", "act"),
    [
        ("can i speak to a real person", "handoff"),
        ("sorry could you say that again", "br"),
        ("maybe", "maybe"),
        ("Hang on, it's in my other bag.", "^h"),
        ("Goodbye, I'll call back tomorrow.", "fc"),
        ("Let me see, it's four four seven one.", "sd"),
    ],
)
def test_the_top_level_act_is_the_one_to_respond_to(tagger, text, act):
    assert reply(tagger, "What is your account number?", text).act == act


@every_model
@pytest.mark.parametrize("text", ["[inaudible]", "[MUSIC]", "um", "zorblat", "हाँ", "нет", "是"])
def test_no_answer_without_evidence(tagger, text):
    label = reply(tagger, OFFER, text)
    # `mrda` files a lone filler under its floor grabbers.
    assert label.group in ("other", "fragment", "statement") or label.act == "F"
    assert answer_of(label) not in ("yes", "no")


@every_model
def test_a_maybe_is_no_yes_and_a_shout_is_no_nod(tagger):
    maybe, stop = reply(tagger, OFFER, "maybe"), reply(tagger, STATEMENT, "Stop!")
    assert maybe.group != "affirm" and answer_of(maybe) == "unsure"
    assert stop.group != "backchannel" and stop.interrupts > 0.5


def test_a_turn_that_is_no_answer_says_null():
    [label] = run("tag", "-", stdin=b'{"text": "where is my parcel"}').lines
    assert label["answer"] is None and label["model"].startswith("calls-")
