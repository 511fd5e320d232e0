"""NLU++: what callers say to banks and hotels, with answers, repeats and requests for a person."""

import json
from zipfile import ZipFile

from stream_tagger_training.corpora.archives import members
from stream_tagger_training.corpora.corpus import NO_ANSWER, Conversation
from stream_tagger_training.service_calls.script import CALLER, Turn
from stream_tagger_training.sources.rows import after_prompts, caller, clauses, row

_ACTS = {
    "handoff": "handoff",
    "repeat": "br",
    "end_call": "fc",
    "dont_know": "no maybe",
    "deny": "nn ar ng",
    "affirm": "ny aa na",
    "thank": "ft",
    "greet": "fp",
    "acknowledge": "bk ba aa",
}
_ANSWERS = {"dont_know": "unsure", "deny": "no", "affirm": "yes"}


def read(archive: ZipFile) -> list[Conversation]:
    files = members(archive, "nlupp/data/*/fold*.json")
    examples = (example for name in files for example in json.loads(archive.read(name)))
    return after_prompts("nlupp", [_reply(e["text"], e.get("intents", [])) for e in examples])


def _reply(text: str, intents: list[str]) -> tuple[str, Turn]:
    named = " ".join(acts for intent, acts in _ACTS.items() if intent in intents)
    if not named:
        return "open" if intents else "value", caller(text, "sd ad" if intents else "sd", NO_ANSWER)
    answer = next((_ANSWERS[intent] for intent in _ANSWERS if intent in intents), NO_ANSWER)
    kind = "open" if answer == NO_ANSWER else "confirm"
    parts = clauses(text)
    if len(intents) == len(parts) == 1:
        return kind, [row(CALLER, text, named, answer)]
    # One clause with several intents hides a boundary.
    return kind, caller(text, f"{named} sd ad", answer) if len(parts) > 1 else []
