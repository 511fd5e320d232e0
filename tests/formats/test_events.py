import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.messages import deepgram
from stream_tagger import BadInputError, Tagger
from stream_tagger.formats import EVENTS, FORMATS, RECOGNISERS, load_format

CODECS = {"json": msgspec.json, "msgpack": msgspec.msgpack}


def decoded(name, **fields):
    event = load_format(name).decode(CODECS.get(name, msgspec.json).encode(fields))
    return msgspec.to_builtins(event)


@pytest.mark.parametrize("name", CODECS)
@pytest.mark.parametrize("other", [{}, {"isFinal": True}])
def test_an_empty_id_is_absent(name, other):
    ids = dict.fromkeys(("conversation_id", "speaker", "utterance_id"), "")
    assert decoded(name, text="yes", **ids, **other) == {"text": "yes"}


def test_finals_with_empty_ids_all_count_and_take_the_headers_speaker():
    tagger, event = Tagger(), {"text": "yes", "utterance_id": "", "speaker": ""}
    labels = [label for _ in range(4) for label in tagger.tag_message(event, speaker="caller")]
    assert [(label.seq, label.speaker) for label in labels] == [(n, "caller") for n in range(4)]


@pytest.mark.parametrize("name", FORMATS)
def test_other_spellings_of_our_fields(name):
    found = decoded(
        name, text="hi", conversationId=7, utteranceId="u", isFinal=False, contextOnly=True
    )
    assert found == {
        "text": "hi",
        "conversation_id": 7,
        "utterance_id": "u",
        "final": False,
        "context_only": True,
    }
    assert decoded(name, endOfConversation=True) == {"end_of_conversation": True}


@given(
    st.dictionaries(
        st.sampled_from(["type", "result", "segments", "tokens", "audio_url", "message_type", "x"]),
        st.sampled_from(["utterance", 3, None, [], ["a"], {"a": 1}]),
    )
)
def test_other_fields_are_ignored(others):
    event = EVENTS.decode(json.dumps({"text": "hi", "start": 1} | others).encode())
    assert (event.text, event.start, event.final) == ("hi", 1, True)


def test_an_object_that_names_its_speaker_is_an_event_whatever_else_it_holds():
    assert decoded("json", text="hi", speaker="a", result=[{"word": "hi"}])["speaker"] == "a"


@pytest.mark.parametrize("name", FORMATS[:1] + RECOGNISERS)
@pytest.mark.parametrize(
    "message",
    [
        {"type": "SomethingNew", "content": "my secret"},
        {"message": "my secret"},
        {"metadata": {"a": 1}, "said": "my secret"},
        {"EventType": "SOMETHING", "Segments": [{"Speech": "my secret"}]},
        {"status": "ok", "request_id": "r", "data": "my secret"},
        {"context": {}, "Offset": 1, "words": "my secret"},
        {"text": "my secret", "words": [{"text": "my", "speaker_id": 1}]},
        {"results": [{"text": "my secret"}]},
        {"text": "my secret", "segments": [{"said": "my secret"}]},
    ],
)
def test_an_unknown_message_is_refused_without_advice_or_its_words(name, message):
    with pytest.raises(BadInputError) as refusal:
        load_format(name).decode(json.dumps(message).encode())
    assert "--format" not in str(refusal.value) and "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"partial": "hello"}, "`channel`; set --format vosk"),
        ({"type": "TurnInfo", "event": "EndOfTurn"}, "required field `transcript`"),
        ({"type": "SomethingNew"}, "'SomethingNew'"),
        ({"results": {"channels": [{}]}}, "required field `alternatives`"),
    ],
)
def test_a_refusal_names_the_field_of_the_likeliest_variant(message, cause):
    with pytest.raises(BadInputError, match=cause):
        load_format("deepgram").decode(json.dumps(message).encode())


def test_the_other_encoding_is_advised():
    for name, other in (("json", "msgpack"), ("msgpack", "json")):
        with pytest.raises(BadInputError, match=f"set --format {other}"):
            load_format(name).decode(CODECS[other].encode({"text": "hi"}))


def test_our_flags_do_not_make_a_recognisers_words_vanish():
    tagger, message = Tagger(format="deepgram"), deepgram("hi") | {"extra": {"context_only": True}}
    assert [label.text for label in tagger.tag_message(message)] == ["hi"]
    with pytest.raises(BadInputError, match="an event of their own"):
        tagger.tag_message(deepgram("bye", 5) | {"end_of_conversation": True})


@pytest.mark.parametrize("spelling", ["is_partial", "isPartial"])
def test_a_partial_event_is_an_interim(tagger, spelling):
    labels = tagger.tag_many({"text": "yes", spelling: value} for value in (True, False))
    assert [(label.final, label.seq) for label in labels] == [(False, 0), (True, 0)]
