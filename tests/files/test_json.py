import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.messages import BUILDERS, deepgram
from stream_tagger.errors import StreamTaggerError
from stream_tagger.files import json_values, source
from tests.files.reading import read, turns

EVENTS = [{"text": f"line {n}", "meta": {"a": [{"b": "}"}, {}]}} for n in range(5)]


def texts(outcome):
    return [event.text for event in outcome.events]


@given(st.lists(st.text(), max_size=4), st.sampled_from([None, 0, 1, "\t"]), st.booleans())
def test_any_layout_of_json_gives_the_same_events(said, indent, as_array):
    events = [{"text": text, "meta": {text: [{}, {}]}} for text in said]
    values = [events] if as_array else events
    content = "\n".join(json.dumps(value, indent=indent, ensure_ascii=False) for value in values)
    assert texts(read("a.json", content)) == said


@pytest.mark.parametrize("margin", ["", "  "])
@pytest.mark.parametrize("cut", range(1, len(json.dumps(EVENTS[0]))))
def test_a_line_that_is_cut_anywhere_costs_only_itself(margin, cut):
    lines = [margin + json.dumps(event) for event in EVENTS]
    lines[1] = lines[1][: len(margin) + cut]
    outcome = read("a.jsonl", "\n".join(lines))
    assert texts(outcome) == [f"line {n}" for n in (0, 2, 3, 4)]
    assert [line for line, _ in outcome.refusals] == [2]


@pytest.mark.parametrize("indent", [0, 2])
def test_an_unclosed_object_in_an_array_says_which_lines_it_cost(indent):
    content = json.dumps([{"text": "one"}, {"text": "lost"}, {"text": "two"}], indent=indent)
    outcome = read("a.json", content.replace(f'"lost"\n{" " * indent}}}', '"lost"\n'))
    assert texts(outcome) == ["one", "two"]
    assert outcome.refusals == [
        (5, "the JSON object is not closed; nothing was read from here to line 7")
    ]


@pytest.mark.parametrize(
    ("name", "line"), [("a.jsonl", '{{"text": "{}"}}'), ("a.csv", "{}"), ("a.txt", "{}")]
)
def test_reading_goes_on_after_a_line_past_the_limit(monkeypatch, name, line):
    for module in (source, json_values):
        monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 100_000)
    monkeypatch.setattr(source, "_PASSAGE_BYTES", 1000)
    lines = [line.format(text) for text in ("text", "one", "x" * 350_000, "two")]
    outcome = read(name, "\n".join(lines))
    assert texts(outcome)[-2:] == ["one", "two"]
    assert outcome.refusals == [(3, "the line is past the limit of 100,000 bytes")]


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("file", ["call.jsonl", "call.txt", "-"])
def test_a_recogniser_is_known_by_its_messages(name, file):
    messages = [{"text": "Hello?", "context_only": True}, BUILDERS[name]("is it open")]
    outcome = read(file, "\n".join(map(json.dumps, messages)))
    assert (outcome.format, outcome.turns[-1][1], outcome.refusals) == (name, "is it open", [])


def test_a_message_that_two_recognisers_send_waits_for_one_that_tells():
    shared = json.dumps({"type": "SpeechStarted", "timestamp": 0})
    assert read("a.json", f"{shared}\n{json.dumps(deepgram('hi'))}").format == "deepgram"
    with pytest.raises(StreamTaggerError, match="--format to deepgram or assemblyai"):
        read("a.json", shared)
    assert read("a.json", shared, chosen="assemblyai").refusals == []


def test_a_stray_message_does_not_change_the_format_of_events():
    lines = [{"partial": "a"}, {"speaker": "a", "text": "one"}, {"speaker": "b", "text": "two"}]
    outcome = read("a.jsonl", "\n".join(map(json.dumps, lines)))
    assert outcome.turns == [("a", "one"), ("b", "two")]
    assert "set --format vosk" in outcome.refusals[0][1]


def test_a_vosk_log_with_no_word_times():
    outcome = read("a.log", '{\n  "text" : ""\n}\n{\n  "partial" : "ye"\n}\n{\n  "text" : "yes"\n}')
    assert (outcome.format, outcome.turns) == ("vosk", [(None, "yes")])


def test_saved_server_sent_events():
    delta, done = {"type": "transcript.text.delta", "delta": "Y"}, {"type": "transcript.text.done"}
    content = f"data: {json.dumps(delta)}\n\ndata: {json.dumps(done | {'text': 'Yes.'})}\n\n"
    assert turns("a.log", f"{content}data: [DONE]\n") == [(None, "Yes.")]


def test_a_chat_log_leaves_out_instructions_and_tools_and_says_so():
    log = [
        {"role": "system", "content": "You are a helpful agent."},
        {"role": "user", "content": [{"type": "text", "text": "Where is it?"}], "call_sid": "c1"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "{}"},
        {"type": "function_call", "name": "track", "arguments": "{}"},
        {"role": "assistant", "content": ["On its", "way."], "call_sid": "c2"},
    ]
    for content in (log, {"items": log}):
        outcome = read("a.json", json.dumps(content))
        assert outcome.turns == [("user", "Where is it?"), ("assistant", "On its way.")]
        assert [event.conversation_id for event in outcome.events if event.text] == ["c1", "c2"]
        assert len(outcome.notices) == 3 and not outcome.refusals


def test_each_list_of_messages_is_a_conversation_of_its_own():
    line = json.dumps({"messages": [{"role": "user", "content": "hi"}]})
    events = read("a.jsonl", f"{line}\n{line}").events
    assert [event.end_of_conversation for event in events] == [False, True, False]


def test_prose_with_no_name_to_go_by_is_refused_with_advice():
    assert "--format text" in read("-", "hello there\nhow are you").refusals[0][1]
