import random
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.traffic import calls, comparable
from stream_tagger import GROUPS, BadInputError, Tagger, Utterance
from stream_tagger.bundle import bundled_names

TAGGERS = {name: Tagger(name) for name in bundled_names()}


def groups(label):
    return [segment.group for segment in label.segments]


def test_an_utterance_with_several_acts(tagger):
    tagger.tag("I can send it by express. Is that all right?", speaker="agent")
    label = tagger.tag("okay that works when does it ship", speaker="caller", meta={"n": 1})
    assert (label.act, label.group, label.seq, label.meta) == ("qw", "question", 1, {"n": 1})
    assert label.text[slice(*label.segments[-1].span)] == "when does it ship"
    assert "affirm" in groups(label)
    assert label.confidence <= label.group_confidence <= 1 and label.next.group in GROUPS


def test_context_decides_what_yeah_means(tagger):
    def after(before, call):
        tagger.tag(before, conversation_id=call, speaker="agent", context_only=True)
        return tagger.tag("yeah", conversation_id=call, speaker="caller")

    answer, nod = (
        after("Do you have a car?", "a"),
        after("So we drove up there last summer and", "b"),
    )
    assert (answer.group, nod.group) == ("affirm", "backchannel")
    assert answer.seq == 0


@pytest.mark.parametrize("model", bundled_names())
@pytest.mark.parametrize("conversations", [1, 40])
def test_a_label_does_not_depend_on_its_batch(model, conversations):
    rng = random.Random(conversations)
    events = [event | {"final": rng.random() > 0.3} for event in calls(1500, conversations)]
    alone, chunked = Tagger(model), Tagger(model)
    expected = [alone.tag(event) for event in events]
    cuts = [0, *sorted(rng.sample(range(1500), 30)), 1500]
    assert Tagger(model).tag_many(events) == expected
    assert [label for a, b in pairwise(cuts) for label in chunked.tag_many(events[a:b])] == expected


def test_interims_leave_the_state_alone_and_carry_no_text():
    events = calls(300, conversations=3)
    noisy = [e for event in events for e in (event | {"text": "well i", "final": False}, event)]
    labels = Tagger().tag_many(noisy)
    assert [comparable(x) for x in labels[1::2]] == [
        comparable(x) for x in Tagger().tag_many(events)
    ]
    assert all(
        x.text is None and x.seq == final.seq
        for x, final in zip(labels[::2], labels[1::2], strict=True)
    )


def test_a_repeated_final_counts_once(tagger):
    assert tagger.tag("yes", speaker="a", utterance_id=1).seq == 0
    assert tagger.tag("Yes.", speaker="a", utterance_id=1) is None
    assert tagger.tag("ye", speaker="a", utterance_id=1, final=False) is None
    assert tagger.tag("yes", speaker="a", utterance_id=2).seq == 1
    assert tagger.tag("yes", speaker="b", utterance_id=1).seq == 2
    assert [tagger.tag("yes", speaker="b").seq for _ in range(2)] == [3, 4]
    assert tagger.tag("  ") is None
    assert tagger.skipped == {"repeat": 2, "empty": 1}


def test_ending_frees_the_state(tagger):
    events = [
        "is it ready",
        {"text": "bye", "end_of_conversation": True},
        "is it ready",
        {"end_of_conversation": True},
    ]
    first, last, again = tagger.tag_many(events)
    assert last.seq == 1 and comparable(first) == comparable(again) and first.id != again.id
    assert tagger.conversations == []


def test_a_repeated_final_that_ends_its_call_counts_once(tagger):
    last = {"text": "bye", "utterance_id": 7, "end_of_conversation": True}
    assert len(tagger.tag_many(["hello", last, last])) == 2 and tagger.conversations == []


def test_idle_conversations_are_forgotten():
    now = 0
    tagger = Tagger(idle_seconds=10, clock=lambda: now)
    tagger.tag_many([{"text": "hi", "conversation_id": name} for name in "ab"])
    now = 9
    assert tagger.tag("hi", conversation_id="a").seq == 1
    now = 15
    assert tagger.tag("hi", conversation_id="a").seq == 2
    assert tagger.conversations == ["a"]


def test_a_long_final_is_segmented_to_its_end(tagger):
    text = "i went to the store yesterday what did you buy " * 1000
    label = tagger.tag(text)
    assert len(label.segments) > 1000 and label.segments[-1].span[1] == len(text) - 1


def test_no_split_gives_one_act():
    assert len(Tagger(split=False).tag("Yes. Where is it? Thanks.").segments) == 1


@pytest.mark.parametrize(
    "spellings",
    [
        ("uh-huh", "uhhuh", "Uh huh", "mhmm", "mm-hmm", "MHM", "um-hum"),
        ("uh-uh", "nuh-uh", "mm-mm", "huh-uh", "nuh uh"),
        ("okay", "OK", "Ok"),
        ("uh i think", "%HESITATION I think", "er i think"),
        ("i don't know", "I don’t know", "i dont know"),
        ("it's 25", "it's $25.50", "it's £1,000", "it's twenty"),
        ("my name is [PII]", "my name is [NAME_1]", "my name is ****"),
        ("¿qué día?", "¿que\u0301 di\u0301a?"),
    ],
)
def test_spellings_of_the_same_words_get_the_same_label(spellings):
    found = {
        (x.act, x.confidence)
        for x in (TAGGERS["swda"].tag(s, end_of_conversation=True) for s in spellings)
    }
    assert len(found) == 1


@pytest.mark.parametrize("model", ["swda", "mrda-full"])
@pytest.mark.parametrize(
    ("reply", "group"),
    [("mm-mm", "deny"), ("mm-hmm", "affirm"), ("Where do I find that.", "question")],
)
def test_replies_to_a_question(model, reply, group):
    asked = {"speaker": "agent", "text": "Do you have your receipt?"}
    assert Tagger(model).tag_many([asked, {"speaker": "caller", "text": reply}])[1].group == group


@given(
    st.sampled_from(list(TAGGERS)),
    st.lists(st.text(max_size=8) | st.sampled_from(["yes.", "why?", '"no', "¿y"])).map(" ".join),
)
def test_segments_cover_any_text(model, text):
    label = TAGGERS[model].tag(text, end_of_conversation=True)
    assert (label is None) == (not text.strip())
    if label:
        pieces = [text[slice(*segment.span)] for segment in label.segments]
        assert all(pieces) and "".join("".join(pieces).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("event", "named"),
    [
        ({"speaker": "a"}, "`text`"),
        (Utterance(text=5), "text"),
        ({"text": "a", "speaker": 1.5}, "speaker"),
        ({"text": "a" * 100_001}, "100,000"),
        ({"text": "a", "utterance_id": 2**70}, "utterance_id"),
        ({"text": "a", "meta": object()}, "JSON"),
        ("\ud800", "JSON"),
    ],
)
def test_a_bad_event_is_refused_before_any_is_applied(tagger, event, named):
    with pytest.raises(BadInputError, match=named):
        tagger.tag_many(["hello", event])
    assert tagger.conversations == []


def test_the_runtime_needs_nothing_from_the_train_extra():
    code = (
        "import sys, stream_tagger.service.worker, stream_tagger.client, stream_tagger.cli.tag;"
        "print({'torch', 'gensim', 'sklearn', 'stream_tagger_training'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


PIECES = ["uh", "Um", "huh", "mm", "hmm", "nuh", "unh", "ah", "hum", "all", "right", "Good", "bye."]
PIECES += [
    "yes,",
    "why?",
    "well-",
    "-",
    "",
    '"no',
    "[no",
    "speech]",
    "a\nb",
    "so\t",
    "3:30",
    "我是",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), min_size=1).map(" ".join))
def test_the_quick_cut_at_spaces_changes_no_label(text):
    """A leading space makes the engine search for each token."""
    quick, searched = (
        TAGGERS["calls"].tag(t, end_of_conversation=True) for t in (text, " " + text)
    )
    if quick:
        assert [(s.act, s.confidence, text[slice(*s.span)]) for s in quick.segments] == [
            (s.act, s.confidence, searched.text[slice(*s.span)]) for s in searched.segments
        ]


def test_an_interim_that_opens_a_call_does_not_see_the_finals_after_it():
    events = [{"text": "yeah", "final": False}, "Do you have a car? Is it red? Is it new?"]
    others = [{"text": "no", "conversation_id": str(number)} for number in range(100)]
    assert Tagger().tag_many(events + others)[0] == Tagger().tag(events[0])
