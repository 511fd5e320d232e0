"""Each plug-in's errors, beside those of its framework's word-count rule on the same turns.

python -m benchmarks.plugins [--calls FILE]
"""

import asyncio
import csv
import json
import random
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from statistics import median
from types import ModuleType
from typing import NamedTuple

import click

from benchmarks.scripted import Outcome, said
from stream_tagger import Tagger
from stream_tagger.bundle import DEFAULT_MODEL

FRAMEWORKS = {"pipecat": "pipecat-ai", "livekit": "livekit-agents"}
WORD_COUNTS = (1, 2, 3)
ERRORS = {
    "listening": "stopped for listening",
    "interruption": "missed interruptions",
    "early answer": "lost early answers",
    "pause": "cut in at a pause",
    "finished": "waited after a finished turn",
}
PROMPT_SECONDS = 3.0
PAUSE_SECONDS = 1.2
AT_ONCE = 30
REAL_TURNS_A_KIND = 150
LONGEST_REAL_TURN = 15


class Turn(NamedTuple):
    kind: str
    bot: str
    caller: str


def written_turns() -> list[Turn]:
    """Invented and model-labelled."""
    with (Path(__file__).parent / "scripted" / "turns.tsv").open(newline="") as table:
        return [Turn(**row) for row in csv.DictReader(table, delimiter="\t")]


def real_turns(path: Path) -> Iterator[Turn]:
    """Sample the turns whose reference is all backchannel, and those with an act to respond to."""
    found: dict[str, list[Turn]] = {"listening": [], "interruption": []}
    for before, event in pairwise(map(json.loads, path.read_text().splitlines())):
        same_call = before["conversation_id"] == event["conversation_id"]
        if not same_call or before["speaker"] == event["speaker"]:
            continue
        acts = [set(act["groups"]) for act in event["meta"]]
        if all(groups == {"backchannel"} for groups in acts):
            kind = "listening"
        elif any(g and g <= {"question", "directive", "deny", "statement", "hold"} for g in acts):
            kind = "interruption"
        else:
            continue
        if len(event["text"].split()) <= LONGEST_REAL_TURN:
            found[kind].append(Turn(kind, before["text"], event["text"]))
    for turns in found.values():
        yield from random.Random(0).sample(turns, min(len(turns), REAL_TURNS_A_KIND))


async def judge(framework: ModuleType, rule: object, turn: Turn) -> tuple[bool, Outcome]:
    """Play one turn, and say whether it was handled wrongly."""
    if turn.kind in ("pause", "finished"):
        first, _, rest = turn.caller.partition(" | ")
        steps = said(first, at=1.0)
        if rest:
            steps += said(rest, at=steps[-1].seconds + PAUSE_SECONDS)
        ended = steps[-1].seconds
        outcome = await framework.play(rule, turn.bot, 0.5, steps, ended + 1.5)
        return (
            any(at < ended for at in outcome.turn_times) if rest else not outcome.turns
        ), outcome
    if turn.kind == "early answer":
        steps = said(turn.caller, at=PROMPT_SECONDS - 1.2)
        outcome = await framework.play(rule, turn.bot, PROMPT_SECONDS, steps, PROMPT_SECONDS + 3.5)
        return turn.caller not in outcome.turns, outcome
    steps = said(turn.caller, at=0.3)
    outcome = await framework.play(rule, turn.bot, PROMPT_SECONDS, steps, PROMPT_SECONDS)
    return (outcome.interrupted_at is None) == (turn.kind == "interruption"), outcome


async def measure(name: str, words: int | None, tagger: Tagger, turns: list[Turn]) -> str:
    framework, room = import_module(f"benchmarks.scripted.{name}_call"), asyncio.Semaphore(AT_ONCE)

    async def one(turn: Turn) -> tuple[bool, Outcome]:
        async with room:
            return await judge(framework, words or framework.DialogueActs(tagger=tagger), turn)

    results = list(zip(turns, await asyncio.gather(*map(one, turns)), strict=True))
    wrong = Counter(turn.kind for turn, (is_wrong, _) in results if is_wrong)
    counts = Counter(turn.kind for turn in turns)
    delays = [
        outcome.interrupted_at - 0.3
        for turn, (is_wrong, outcome) in results
        if turn.kind == "interruption" and not is_wrong
    ]
    rule = f"at least {words} words" if words else "stream-tagger"
    parts = ", ".join(f"{ERRORS[kind]} {wrong[kind]}/{count}" for kind, count in counts.items())
    return (
        f"{name} {version(FRAMEWORKS[name])}, {rule}: {wrong.total() / len(turns):.1%} wrong "
        f"({parts}); stops after a median {median(delays):.2f} s"
    )


@click.command()
@click.option("--model", default=DEFAULT_MODEL)
@click.option(
    "--calls",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Real calls as events, each with a `meta` that lists its acts' accepted `groups`.",
)
@click.option("--only-ours", is_flag=True, help="Skip the word counts, which no model changes.")
def main(model: str, calls: Path | None, only_ours: bool) -> None:
    tagger, turns = Tagger(model), list(real_turns(calls)) if calls else written_turns()
    print(f"{tagger.model_id}, {len(turns)} turns")
    for name in FRAMEWORKS:
        for words in (None, *(() if only_ours else WORD_COUNTS)):
            print(asyncio.run(measure(name, words, tagger, turns)), flush=True)


if __name__ == "__main__":
    main()
