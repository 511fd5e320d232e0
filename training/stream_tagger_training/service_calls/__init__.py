"""Invented service calls, for the requests, refusals and courtesies that the corpora lack.

A language model wrote the phrases in this folder and gave them their acts: they are
model-labelled. A recipe uses them by setting `service_dialogues`.
"""

import random
import re
import tomllib
from pathlib import Path

from stream_tagger_training.corpora.corpus import Conversation, Row

_HERE = Path(__file__).parent
_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"\$(\w+)")
# For tag sets that do not tell an answer from an agreement.
_NEAREST_ACT = {"ny": "aa", "nn": "ar", "sv": "sd", "qw^d": "qw", "h": "sd"}
_FILLERS = ("uh,", "um,", "well,", "so", "oh,", "and", "uh, well,", "actually,")
_TAKES_A_FILLER = {"sd", "sv", "ad", "qy", "qw", "qy^d", "^h", "ng", "no", "arp_nd", "aap_am"}


def service_calls(count: int, acts: set[str], seed: int) -> list[Conversation]:
    writer = _Writer(acts, random.Random(seed))
    return [Conversation(f"service-{number}", writer.call()) for number in range(count)]


def _lists(name: str) -> dict[str, list[str]]:
    """Each value in the file is a list whose entries end at a semicolon or a line's end."""
    table = tomllib.loads((_HERE / f"{name}.toml").read_text(encoding="utf-8"))
    return {
        key: [entry.strip() for entry in re.split("[;\n]", entries) if entry.strip()]
        for key, entries in table.items()
    }


class _Writer:
    def __init__(self, acts: set[str], rng: random.Random) -> None:
        self._acts, self._rng = acts, rng
        self._phrases, self._slots, self._turns = map(_lists, ("phrases", "slots", "turns"))

    def call(self) -> list[Row]:
        exchanges = self._rng.choices(self._turns["middle"], k=self._rng.randint(1, 5))
        if self._rng.random() < 0.3:
            exchanges.insert(0, self._rng.choice(self._turns["opening"]))
        if self._rng.random() < 0.3:
            exchanges.append(self._rng.choice(self._turns["closing"]))
        rows = [row for exchange in exchanges for row in self._exchange(exchange)]
        if self._rng.random() < 0.2:  # the bot's turns are not published
            rows = [row for row in rows if row.speaker == "caller"] or rows
        return rows

    def _exchange(self, exchange: str) -> list[Row]:
        rows = []
        for speaker, turn in zip(("agent", "caller") * 2, exchange.split(">"), strict=False):
            for pool in self._expand(turn, self._turns).split():
                act = pool.split(":")[0]
                text = self._expand(self._rng.choice(self._phrases[pool]), self._slots)
                if act in _TAKES_A_FILLER and self._rng.random() < 0.15:
                    text = f"{self._rng.choice(_FILLERS)} {text}"
                rows.append(Row(speaker, text, act if act in self._acts else _NEAREST_ACT[act]))
        return rows

    def _expand(self, template: str, slots: dict[str, list[str]]) -> str:
        """Fill each `$slot`, and pick one side of each `{this|that}`."""
        while True:
            filled = _SLOT.sub(lambda slot: self._rng.choice(slots[slot[1]]), template)
            filled = _CHOICE.sub(lambda choice: self._rng.choice(choice[1].split("|")), filled)
            if filled == template:
                return " ".join(filled.split())
            template = filled
