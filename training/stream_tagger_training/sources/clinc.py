"""CLINC150: requests to an assistant, and many ways to say yes, no, maybe or "say that again"."""

import json
from zipfile import ZipFile

from stream_tagger_training.corpora.archives import members
from stream_tagger_training.corpora.corpus import NO_ANSWER, Conversation
from stream_tagger_training.service_calls.script import CALLER, Turn
from stream_tagger_training.sources.rows import after_prompts, caller, clauses, row

# For each intent: the kind of prompt before it, its acts and its answer.
_INTENTS = {
    "yes": ("confirm", "aa ny na", "yes"),
    "no": ("confirm", "ar nn ng", "no"),
    "maybe": ("fact", "maybe no", "unsure"),
    "repeat": ("inform", "br", NO_ANSWER),
    "cancel": ("inform", "ad ar", ""),
    "greeting": ("open", "fp", NO_ANSWER),
    "goodbye": ("inform", "fc ft", NO_ANSWER),
    "thank_you": ("inform", "ft ba", NO_ANSWER),
}
_ONE_REQUEST_IN = 4


def read(archive: ZipFile) -> list[Conversation]:
    splits = json.loads(archive.read(members(archive, "data/data_full.json")[0]))
    replies: list[tuple[str, Turn]] = []
    for number, (text, intent) in enumerate(splits["train"] + splits["val"]):
        if intent in _INTENTS:
            kind, acts, answer = _INTENTS[intent]
            replies.append((kind, [row(CALLER, part, acts, answer) for part in clauses(text)]))
        elif number % _ONE_REQUEST_IN == 0:
            replies.append(("open", caller(text, "sd ad qw qy qy^d", NO_ANSWER)))
    return after_prompts("clinc", replies)
