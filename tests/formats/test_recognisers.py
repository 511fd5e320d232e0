"""What is particular to each recogniser. Messages are read with no --format."""

import json
from itertools import pairwise
from urllib.parse import urlencode

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.messages import assemblyai, deepgram, elevenlabs, openai, soniox, speechmatics, twilio
from stream_tagger.formats import load_format
from tests.files.reading import read
from tests.formats.recordings import FAILURES, RECORDINGS


def outcome_of(*messages):
    return read("call.jsonl", "\n".join(map(json.dumps, messages)))


def turns(*messages):
    outcome = outcome_of(*messages)
    assert not outcome.refusals
    return outcome.turns


def texts(*messages):
    return [text for _, text in turns(*messages)]


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_whole_recording_of_two_speakers(name):
    outcome = read("call.json", json.dumps(RECORDINGS[name], indent=1))
    (first, question), (second, answer) = outcome.turns
    assert (outcome.format, question, answer) == (name.split()[0], "Is it blue?", "No.")
    assert None not in (first, second) and first != second
    assert [event.start for event in outcome.events] == [0, 1]


@pytest.mark.parametrize("name", FAILURES)
def test_a_failed_job_is_refused_with_its_cause(name):
    [(_, reason)] = outcome_of(FAILURES[name]).refusals
    assert reason.startswith(f"{name.split()[0]} gave no transcript") and "bad audio" in reason


def test_one_channel_is_not_one_voice():
    live = deepgram("yes") | {"channel_index": [0, 1]}
    azure = {"RecognitionStatus": "Success", "DisplayText": "yes", "Channel": 0}
    batch = {"results": {"channels": [live["channel"]]}}
    for message in (live, live | {"speech_final": None}, azure, batch):
        assert turns(message) == [(None, "yes")]


def test_a_speaker_too_large_to_store_is_refused():
    assert "speaker" in outcome_of(deepgram("a"), deepgram("b", voices=[2**70])).refusals[0][1]


def test_deepgram_pieces_in_a_state_of_version_1_are_released():
    words = [["cancel", 0.0, 0.5, None]]
    held = {
        "deepgram/caller/0": msgspec.msgpack.encode(
            ["caller", 0, "r", "cancel", 0.0, 0.5, words, [1]]
        )
    }
    form = load_format("deepgram")
    [event] = form.release(held)
    assert (event.speaker, event.text, event.utterance_id) == ("caller", "cancel", "r:0:0.0")
    rest = form.decode(json.dumps(deepgram("it", 0.5, request="r")).encode())
    assert [event.text for event in rest.utterances(held, "caller")] == ["cancel it"]


def test_a_voice_agents_roles_outrank_the_header():
    payload = json.dumps({"type": "ConversationText", "role": "assistant", "content": "Hi."})
    [event] = load_format("deepgram").decode(payload.encode()).utterances({}, "caller")
    assert event.speaker == "assistant"


def test_a_pending_voice_is_not_a_person():
    first = assemblyai("can you send it", voices=["A", "A", "PENDING", "A"])
    second = assemblyai("yes", 3, voices=["PENDING"]) | {"speaker_label": "PENDING"}
    assert turns(first, second) == [("A", "can you send it"), (None, "yes")]


def _google(text, end, **fields):
    return {"alternatives": [{"transcript": text, **fields}], "resultEndOffset": f"{end}s"}


@pytest.mark.parametrize(
    ("message", "finals"),
    [
        ({"results": [_google("is the", 1)], "metadata": {"totalBilledDuration": "1s"}}, []),
        ({"results": [_google("is the", 1), _google("kettle", 1)]}, []),
        ({"results": [_google("yes", 1, confidence=0.0)]}, ["yes"]),
        ({"results": [_google("yes", 1), _google("no", 2)]}, ["yes", "no"]),
        ({"results": [_google("yes", 1)], "totalBilledTime": "1s"}, ["yes"]),
    ],
)
def test_google_batch_results_are_told_from_interims(message, finals):
    assert texts(message) == finals


def test_contact_lens_names_the_call_and_a_redelivered_turn_is_known():
    part = {"PartialContent": "I want", "TranscriptId": "t", "ParticipantRole": "CUSTOMER"}
    whole = {"Content": "I want it.", "Id": "t", "ParticipantRole": "CUSTOMER"}
    record = {"ContactId": "c9", "Segments": [{"Utterance": part}, {"Transcript": whole}]}
    message = load_format("aws").decode(json.dumps(record).encode())
    interim, final = message.utterances({}, None)
    assert (message.conversation_id, interim.final, interim.utterance_id) == ("c9", False, "t")
    assert final.text == "I want it." and final.repeat_key()


def test_openai_deltas_add_up_and_items_may_overlap():
    deltas = [openai("Is", final=False), openai("No", 1, final=False), openai(" it", final=False)]
    events = outcome_of(*deltas, openai("Is it?"), openai("No.", 1)).events
    assert [event.text for event in events] == ["Is", "No", "Is it", "Is it?", "No."]


def test_openai_words_that_never_complete_are_not_lost():
    cut_off = [openai(f"part {n}", n, final=False) for n in range(20)]
    assert texts(*cut_off) == [f"part {n}" for n in range(20)]


@pytest.mark.parametrize(
    ("prefix", "closing"),
    [
        ("transcript.text", {"type": "transcript.text.done", "text": "Is it blue?"}),
        ("conversation.item.input_audio_transcription", openai("Is it blue?") | {"item_id": None}),
    ],
)
def test_openai_segments_are_not_labelled_again_as_a_whole(prefix, closing):
    delta = {"type": f"{prefix}.delta", "delta": "Is it"}
    segment = {"type": f"{prefix}.segment", "text": "Is it blue?", "speaker": "A", "id": "s"}
    assert turns(delta, segment, closing, closing) == [("A", "Is it blue?"), (None, "Is it blue?")]


def test_openai_replies_are_context():
    reply = {"type": "response.output_audio_transcript.done", "transcript": "Is it blue?"}
    [event] = outcome_of(reply).events
    assert event.context_only and event.speaker == "assistant"


@pytest.mark.parametrize(
    "closing",
    [
        {"message": "EndOfUtterance", "metadata": {"start_time": 1, "end_time": 1}},
        {"message": "EndOfTranscript"},
        speechmatics("", 3),
        {"message": "AudioAdded"},
    ],
)
def test_speechmatics_pieces_become_one_utterance(closing):
    first, second = speechmatics("when does"), speechmatics("it ship", 0.5)
    guess = speechmatics("it shop", 0.5, final=False)
    events = outcome_of(first, first, guess, second, closing, speechmatics("Hello.", 5)).events
    assert [event.text for event in events if event.final] == ["when does it ship", "Hello."]
    assert events[1].text == "when does it shop"


def test_speechmatics_punctuation_may_come_in_the_next_message():
    mark = speechmatics("blue?", 0.5)
    del mark["results"][0]
    assert texts(speechmatics("is it blue"), mark, speechmatics("No.", 1)) == ["is it blue?", "No."]


@given(st.lists(st.integers(0, 12), max_size=5))
def test_soniox_tokens_give_the_same_turns_however_they_are_cut(cuts):
    tokens = soniox("is the kettle blue? No.", voices=[1, 1, 1, 1, 2])["tokens"]
    tokens.insert(3, {"text": " ist", "is_final": True, "translation_status": "translation"})
    bounds = [0, *sorted(cuts), len(tokens)]
    messages = [{"tokens": tokens[a:b]} for a, b in pairwise(bounds)]
    assert turns(*messages) == [("1", "is the kettle blue?"), ("2", "No.")]


def test_soniox_guesses_follow_the_fixed_tokens_and_a_pause_closes_them():
    fixed, guess = soniox("is it", ends=False), soniox("blew", 0.5, final=False)
    silence = {"tokens": [], "final_audio_proc_ms": 3000}
    events = outcome_of(fixed, guess, silence).events
    assert [(e.text, e.final) for e in events[1:]] == [("is it blew", False), ("is it", True)]


def test_an_elevenlabs_commit_that_comes_twice_counts_once():
    plain = elevenlabs("Yes.")
    timed = plain | {"message_type": "committed_transcript_with_timestamps", "words": []}
    assert texts(plain, timed, plain, timed) == texts(plain, plain) == texts(timed, timed)
    assert texts(plain, timed) == texts(timed, plain) == ["Yes."]


def test_twilio_callbacks_as_they_are_posted():
    form = urlencode(twilio("Is it 5 & up?") | {"CallSid": "CA1"})
    assert read("calls.log", form).turns == [("inbound_track", "Is it 5 & up?")]
    assert load_format("twilio").decode(form.encode()).conversation_id == "CA1"
