import json
import re
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.messages import BUILDERS, assemblyai, aws, deepgram, flux, google, whisper
from stream_tagger import BadInputError, Tagger
from stream_tagger.formats import FORMATS, RECOGNISERS, load_format
from tests.conftest import run

TAGGERS = {name: Tagger(format=name) for name in FORMATS}
# Their finals cannot be told from a repeat, or are only pieces of an utterance.
WITHOUT_REPEATS = ("whisper", "elevenlabs", "speechmatics")


def heard(name, *messages, speaker=None):
    """Give (speaker, text) for each final label, and None for each interim."""
    tagger = TAGGERS[name]
    labels = [label for message in messages for label in tagger.tag_message(message, "c", speaker)]
    return [(x.speaker, x.text) if x.final else None for x in labels + tagger.end("c")]


def texts(name, *messages):
    return [found and found[1] for found in heard(name, *messages)]


@pytest.mark.parametrize(("name", "build"), [*BUILDERS.items(), ("deepgram", flux)])
def test_a_final_with_its_speaker_from_the_header(name, build):
    assert heard(name, build("is it open?"), speaker="caller") == [("caller", "is it open?")]


@pytest.mark.parametrize(
    ("name", "build"),
    [(name, build) for name, build in BUILDERS.items() if name not in WITHOUT_REPEATS]
    + [("deepgram", flux)],
)
def test_interims_repeats_and_restarted_counters(name, build):
    messages = (
        build("ye", final=False),
        build("yes"),
        build("yes"),
        build("yes", start=4.0),
        build("no"),
    )
    assert texts(name, *messages) == [None, "yes", "yes", "no"]


def test_whisper_times_restart_with_each_chunk():
    assert texts("whisper", whisper("Yes."), whisper("Yes.")) == ["Yes.", "Yes."]


@pytest.mark.parametrize("build", [deepgram, aws, google, assemblyai, whisper])
def test_a_change_of_speaker_splits_the_message(build):
    found = heard(build.__name__, build("are you there yes", voices=[1, 1, 1, 2]))
    assert [(str(speaker), text) for speaker, text in found] == [
        ("1", "are you there"),
        ("2", "yes"),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("deepgram", {"type": "SpeechStarted", "channel": [0, 1], "timestamp": 0}),
        ("deepgram", {"type": "Connected", "request_id": "r"}),
        ("deepgram", deepgram("")),
        ("aws", {"Transcript": {"Results": []}}),
        ("aws", {"Message": "Your request timed out"}),
        ("google", {"speechEventType": "END_OF_SINGLE_UTTERANCE"}),
        ("google", {"metadata": {"total_billed_duration": "3s"}}),
        ("assemblyai", {"type": "LLMGatewayResponse", "transcript": "hello", "turn_order": 1}),
        ("assemblyai", {"type": "Termination"}),
        ("azure", {"RecognitionStatus": "NoMatch", "Offset": 0, "Duration": 0}),
        ("azure", {"context": {"serviceTag": "x"}}),
        ("azure", {}),
        ("deepgram", {"type": "History", "role": "user", "content": "hello"}),
        ("aws", {"EventType": "STARTED", "ContactId": "c"}),
        ("aws", {"EventType": "SEGMENTS", "Segments": [{"Categories": {}}]}),
        ("google", {}),
        ("openai", {"type": "input_audio_buffer.speech_started", "item_id": "i"}),
        ("speechmatics", {"message": "AudioAdded", "seq_no": 1}),
        ("elevenlabs", {"message_type": "session_started", "session_id": "s"}),
        ("soniox", {"tokens": [], "finished": True}),
        ("twilio", {"TranscriptionEvent": "transcription-started"}),
        ("vosk", {"partial": ""}),
        ("watson", {"state": "listening"}),
        (
            "whisper",
            {"segments": [{"text": " Thank you.", "no_speech_prob": 0.9, "avg_logprob": -1.4}]},
        ),
    ],
)
def test_messages_with_nothing_to_label(name, message):
    assert heard(name, message) == []


@pytest.mark.parametrize("name", ["json", *RECOGNISERS])
@pytest.mark.parametrize("build", [*BUILDERS.values(), flux])
def test_another_recognisers_message_is_refused(name, build):
    own = build.__name__.replace("flux", "deepgram")
    if name != own and (name, own) != ("openai", "whisper"):
        with pytest.raises(BadInputError, match=rf"`[\w$.\[\]]+`.*set --format {own}") as refusal:
            TAGGERS[name].tag_message(build("my secret"))
        assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "closing",
    [
        deepgram("", start=2),
        {"type": "UtteranceEnd", "channel": [0, 2], "last_word_end": 2},
        {"type": "Metadata"},
        {"end_of_conversation": True},
    ],
)
def test_deepgram_pieces_become_one_utterance(closing):
    pieces = [
        deepgram(text, start, speech_final=False)
        for start, text in enumerate(["when does", "it ship"])
    ]
    skipped = {"type": "UtteranceEnd", "channel": [0, 2], "last_word_end": -1}
    found = heard(
        "deepgram",
        pieces[0],
        skipped,
        deepgram("hm", channel=1),
        pieces[1],
        closing,
        deepgram("hello", 5),
    )
    assert found == [None, (1, "hm"), None, (0, "when does it ship"), (0, "hello")]


def test_deepgram_pieces_survive_a_reconnect():
    messages = deepgram("i think", speech_final=False), deepgram("hello", request="r2")
    assert texts("deepgram", *messages) == [None, "i think", "hello"]


def test_an_assemblyai_turn_that_ends_twice_counts_once():
    plain, formatted = assemblyai("yes"), assemblyai("Yes.", formatted=True)
    assert texts(
        "assemblyai",
        plain,
        formatted,
        {"type": "Begin", "id": "2"},
        assemblyai("No.", formatted=True),
    ) == ["yes", "No."]
    assert texts("assemblyai", assemblyai("no", final=False) | {"transcript": ""}) == [None]


@pytest.mark.parametrize("build", [aws, google])
def test_snake_case_keys(build):
    def snake(key):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key[0]).lower()

    message = re.sub(r'"\w+":', snake, json.dumps(build('say "is_final": now')))
    assert texts(build.__name__, message) == ['say "is_final": now']


def test_google_diarisation_repeats_earlier_words():
    message = google("hello there yes", voices=[1, 1, 2])
    message["results"][0]["alternatives"][0]["transcript"] = " yes"
    assert heard("google", message) == [("2", "yes")]


def test_aws_wrappers():
    flat = {
        "EventType": "ADD_TRANSCRIPT_SEGMENT",
        "CallId": "c",
        "Channel": "CALLER",
        "Transcript": "one",
        "StartTime": "1.5",
    }
    analytics = {
        "UtteranceEvent": {"Transcript": "two", "ParticipantRole": "AGENT", "IsPartial": False}
    }
    assert heard("aws", flat, analytics, {"TranscriptEvent": aws("three")}) == [
        ("CALLER", "one"),
        ("AGENT", "two"),
        (None, "three"),
    ]


def _aws_item(content, start, speaker):
    times = {"start_time": str(start), "end_time": str(start + 0.2)}
    return {
        "type": "pronunciation",
        "alternatives": [{"content": content}],
        "speaker_label": speaker,
        **times,
    }


BATCHES = {
    "deepgram": {
        "results": {"channels": [deepgram("no", 3)["channel"], deepgram("ready?", 1)["channel"]]}
    },
    "aws": {
        "results": {
            "items": [
                _aws_item("ready", 0, "spk_0"),
                {"type": "punctuation", "alternatives": [{"content": "?"}]},
                _aws_item("no", 0.3, "spk_1"),
            ]
        }
    },
    "google": {
        "results": [
            {"alternatives": [{"transcript": t, "confidence": 0.9}], "channelTag": n}
            for n, t in ((1, "ready?"), (2, "no"))
        ]
    },
    "assemblyai": {
        "status": "completed",
        "utterances": [{"speaker": s, "text": t} for s, t in (("A", "ready?"), ("B", "no"))],
    },
    "azure": {
        "recognizedPhrases": [
            {
                "recognitionStatus": "Success",
                "channel": n,
                "offset": "PT1S",
                "offsetInTicks": 9e6 - n,
                "nBest": [{"display": t}],
            }
            for n, t in enumerate(("no", "ready?"))
        ]
    },
}


@pytest.mark.parametrize("name", BATCHES)
def test_batch_results(name):
    (first, question), (second, answer) = heard(name, BATCHES[name])
    assert (question, answer) == ("ready?", "no") and first != second


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["nan", "1e999", 10**30]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


def _mutated(draw, value):
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 6)) == 0:
        return draw(VALUES)
    value = value.copy()
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 6)) == 0:
        del value[place]
    else:
        value[place] = _mutated(draw, value[place])
    return value


@pytest.mark.parametrize("name", ["json", *RECOGNISERS])
@settings(max_examples=100)
@given(data=st.data())
def test_a_damaged_message_is_labelled_or_refused(name, data):
    event = {
        "text": "hi",
        "conversation_id": "c",
        "speaker": 1,
        "start": 0,
        "utterance_id": 1,
        "meta": 1,
    }
    whole = (
        data.draw(st.sampled_from([BUILDERS[name]("a b"), BATCHES.get(name, {})]))
        if name in BUILDERS
        else event
    )
    with suppress(BadInputError):
        labels = TAGGERS[name].tag_message(json.dumps(_mutated(data.draw, whole)))
        assert len(json.loads(msgspec.json.encode(labels))) == len(labels)
    TAGGERS[name].end(*TAGGERS[name].conversations)


@given(st.sampled_from(FORMATS), st.binary(max_size=12), st.integers(0, 30))
def test_any_bytes_decode_or_are_refused(name, junk, place):
    codec = msgspec.msgpack if name == "msgpack" else msgspec.json
    whole = codec.encode({"text": "hello there", "meta": {"a": [1]}})
    with suppress(BadInputError):
        assert (
            load_format(name).decode(whole[:place] + junk + whole[place + len(junk) :]) is not None
        )


@pytest.mark.parametrize(
    ("sample", "name", "count", "first"),
    [
        ("deepgram_streaming_results.jsonl", "deepgram", 3, "For the United States"),
        ("aws_transcript_event_partial.json", "aws", 0, None),
        ("azure_realtime_results.json", "azure", 2, "Hello."),
        ("vosk_final.json", "vosk", 1, "experience proves"),
        ("whisper_timestamped_short.json", "whisper", 4, "Yeah, as much"),
        ("teams_style.vtt", "vtt", 10, "OK, I think now"),
    ],
)
def test_real_samples(shared, sample, name, count, first):
    labels = run("tag", shared / "asr-samples" / sample).lines
    assert labels == run("tag", shared / "asr-samples" / sample, "--format", name).lines
    finals = [label["text"] for label in labels if label["final"]]
    assert labels and len(finals) == count and (not finals or finals[0].startswith(first))
