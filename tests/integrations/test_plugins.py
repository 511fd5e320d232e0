"""Both plug-ins inside their frameworks. Each framework plays all of its calls at once."""

import asyncio
import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest

from benchmarks.scripted import Step, said
from stream_tagger import Tagger

TELLS = "Your order left our warehouse on Monday and it is with the courier now."
ASKS = "Would you like me to send you another one by express?"
SPEAKS_FOR = 4.0


def final(seconds, text):
    return Step(seconds, "final", text)


CALLS = {
    "backchannels": (TELLS, said("uh-huh", 0.5) + said("oh okay I see", 1.5)),
    "one word": (TELLS, said("wait", 0.5, interims=False)),
    "interims": (TELLS, said("no wait I want the blue one", 0.3, word_seconds=0.4)),
    "trailing okay": (TELLS, [final(0.5, "no wait I want the blue one"), final(0.5, "okay")]),
    "early yes": (ASKS, said("yes please", 2.0) + said("mm-hmm", 2.7)),
    "yes taken back": (ASKS, [final(1.5, "yes"), *said("no wait don't send it", 2.0)]),
    "yes before the question": (f"{TELLS} {TELLS} Shall I cancel it?", [final(0.1, "yes please")]),
    "yeah after a question": (ASKS, said("yeah", SPEAKS_FOR + 0.7)),
}
PAUSES = {
    "pause": said("I would like to change my", 1.2) + said("delivery address", 3.2),
    "trails off": said("I would like to change my", 1.2),
    "finished": said("where is my order", 1.2),
}


class RecordingTagger(Tagger):
    def __init__(self):
        super().__init__()
        self.bot_text = {}

    def tag(self, event, **fields):
        if fields.get("context_only"):
            self.bot_text.setdefault(fields["conversation_id"], []).append(event.strip())
        return super().tag(event, **fields)


@pytest.fixture(scope="module", params=["pipecat", "livekit"])
def played(request):
    framework, tagger = (
        import_module(f"benchmarks.scripted.{request.param}_call"),
        RecordingTagger(),
    )
    labels = {name: [] for name in (*CALLS, *PAUSES)}

    def acts(name):
        return framework.DialogueActs(
            on_label=labels[name].append, tagger=tagger, conversation_id=name
        )

    def broken_handler(label):
        raise RuntimeError("a fault in the application")

    async def play_all():
        calls = {}
        for name, (prompt, steps) in CALLS.items():
            calls[name] = framework.play(acts(name), prompt, SPEAKS_FOR, steps, 9)
            calls[f"{name}, by count"] = framework.play(3, prompt, SPEAKS_FOR, steps, 9)
        for name, steps in PAUSES.items():
            calls[name] = framework.play(acts(name), "How can I help?", 0.5, steps, 9)
            calls[f"{name}, by count"] = framework.play(3, "How can I help?", 0.5, steps, 9)
        broken = framework.DialogueActs(on_label=broken_handler, tagger=tagger)
        calls["broken handler"] = framework.play(broken, TELLS, SPEAKS_FOR, CALLS["one word"][1], 9)
        return dict(zip(calls, await asyncio.gather(*calls.values()), strict=True))

    return SimpleNamespace(outcomes=asyncio.run(play_all()), labels=labels, tagger=tagger)


def test_the_bot_talks_through_backchannels_that_a_word_count_stops_for(played):
    ours, by_count = played.outcomes["backchannels"], played.outcomes["backchannels, by count"]
    assert (ours.interrupted_at, ours.turns) == (None, [])
    assert by_count.interrupted_at is not None


def test_the_bot_stops_for_one_word_that_a_word_count_misses(played):
    ours, by_count = played.outcomes["one word"], played.outcomes["one word, by count"]
    assert ours.interrupted_at is not None and ours.turns == ["wait"]
    assert by_count.interrupted_at is None


def test_the_bot_stops_on_an_interim(played):
    assert played.outcomes["interims"].interrupted_at < CALLS["interims"][1][-1].seconds
    assert played.outcomes["interims"].turns == ["no wait I want the blue one"]


def test_an_okay_straight_after_an_interruption_wipes_nothing(played):
    assert played.outcomes["trailing okay"].turns == ["no wait I want the blue one okay"]


def test_an_early_yes_arrives_when_the_question_is_over(played):
    ours = played.outcomes["early yes"]
    assert ours.interrupted_at is None and ours.turn_times[0] > SPEAKS_FOR - 0.1
    assert len(ours.turns) == 1 and ours.turns[0].startswith("yes please")


def test_an_early_yes_never_arrives_without_its_correction(played):
    assert played.outcomes["yes taken back"].turns == ["yes no wait don't send it"]


def test_a_yes_is_not_kept_for_a_question_that_came_after_it(played):
    outcome = played.outcomes["yes before the question"]
    assert not [at for at in outcome.turn_times if at > SPEAKS_FOR]


def test_the_bot_s_words_are_the_context_of_the_labels(played):
    assert played.tagger.bot_text["yeah after a question"] == [ASKS]
    label = played.labels["yeah after a question"][-1]
    assert (label.final, label.text, label.answer.value) == (True, "yeah", "yes")
    assert [label.final for label in played.labels["backchannels"]].count(True) == 2


def test_the_bot_waits_through_a_pause_in_an_unfinished_turn(played):
    assert played.outcomes["pause"].turns == ["I would like to change my delivery address"]
    assert len(played.outcomes["pause, by count"].turns) == 2


def test_the_wait_is_limited_and_only_for_unfinished_turns(played):
    trailed, finished = played.outcomes["trails off"], played.outcomes["finished"]
    assert trailed.turns == ["I would like to change my"] and finished.turns == [
        "where is my order"
    ]
    assert finished.turn_times[0] + 1 < trailed.turn_times[0]


def test_a_failing_handler_does_not_break_the_call(played):
    assert played.outcomes["broken handler"].turns == ["wait"]


def test_every_conversation_is_ended(played):
    assert played.labels["one word"] and played.tagger.conversations == []


def test_livekit_follows_a_handoff_and_names_a_wrong_setup():
    from livekit.agents import AgentSession

    from benchmarks.scripted.livekit_call import DialogueActs, play
    from stream_tagger import StreamTaggerError

    async def main():
        with pytest.raises(StreamTaggerError, match="turn_handling"):
            DialogueActs().attach(AgentSession(vad=None, turn_handling={"turn_detection": "stt"}))
        labels = asyncio.Queue()
        acts = DialogueActs(on_label=labels.put)
        outcome = await play(acts, TELLS, 2, said("uh-huh", 0.3), 2.5, hand_off=True)
        return outcome, labels.get_nowait()

    outcome, label = asyncio.run(main())
    assert (outcome.interrupted_at, outcome.turns, label.group) == (None, [], "backchannel")


@pytest.mark.parametrize("name", ["pipecat", "livekit"])
def test_a_missing_framework_names_the_extra(name):
    code = f"import sys; sys.modules['{name}'] = None; import stream_tagger.integrations.{name}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f'pip install "stream-tagger[{name}]"' in result.stderr
