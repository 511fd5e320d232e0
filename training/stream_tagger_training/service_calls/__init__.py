"""Invented service calls, for the requests, refusals and courtesies that the corpora lack.

A language model wrote the turns in `written/` and gave them their acts: they are model-labelled.
A recipe uses them by setting `service_dialogues`.
"""

import random
from collections.abc import Sequence

from stream_tagger_training.corpora.corpus import SPLITS, Conversation, Corpus
from stream_tagger_training.service_calls.composer import Composer
from stream_tagger_training.service_calls.script import read_script, spoken
from stream_tagger_training.service_calls.tags import TAGS

CREDIT = "invented, model-labelled service calls"
_HELD_OUT_CALLS = 500


def service_calls(
    count: int, seed: int, split: str = "train", words: Sequence[str] = ()
) -> list[Conversation]:
    """Compose calls from one split of the written turns, with the acts of `TAGS`.

    `words` are shown now and then as whole replies, so that a stray word is no answer.
    """
    composer = Composer(read_script(split), random.Random(seed), words)
    return [Conversation(f"service-{number}", composer.call()) for number in range(count)]


def corpus() -> Corpus:
    """Give the written calls to train on, and calls composed of held-out turns to score."""
    rng = random.Random(0)
    written = [
        Conversation(f"written-{number}", [row for turn in call for row in spoken(turn, rng)])
        for number, call in enumerate(read_script("train").calls)
    ]
    splits = {s: written if s == "train" else service_calls(_HELD_OUT_CALLS, 0, s) for s in SPLITS}
    return Corpus(CREDIT, "CC BY 4.0", TAGS, splits)
