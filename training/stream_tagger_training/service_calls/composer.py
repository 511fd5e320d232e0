"""Putting written turns together into calls, so that no reply is tied to one prompt."""

import random
import string
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from stream_tagger.text import tokenise
from stream_tagger_training.corpora.corpus import NO_ANSWER, Row
from stream_tagger_training.service_calls.script import CALLER, Script, Turn, read_script, spoken

# How often each kind of prompt comes up. An `exchange` has replies of its own.
_KINDS = {
    "exchange": 12,
    "offer": 17,
    "confirm": 11,
    "fact": 9,
    "value": 10,
    "inform": 15,
    "open": 5,
    "request": 3,
    "more": 4,
    "wait": 1.5,
    "sorry": 1,
    "bye": 2,
}
_DRILLS = {
    "exchange": 22,
    "offer": 25,
    "confirm": 11,
    "fact": 8,
    "more": 3,
    "any": 31,
    "stray": 13,
    "two matters": 4,
}
_ASKS_YES_OR_NO = ("offer", "confirm", "fact")
_AFTER_WHICH_ANY = (*_ASKS_YES_OR_NO, "offer", "value", "open", "inform", "inform")
_FILLERS = ("uh,", "um,", "well,", "oh,", "uh, well,", "um, um,", "so", "hm,", "ah,")
_TAKES_NO_FILLER = {"b", "%", "x", "t3", "b^m"}
_SECOND_THOUGHTS = (
    *("actually,", "wait,", "sorry,", "oh,", "I mean,", "no,", "no, wait,", "um,", "well,"),
    *("hang on,", "but", "or, actually,", "oh, wait,", "well, actually,", "", ""),
)
_LEADS_ON = {"ny", "nn", "b", "bk"}
_CORRECTS = ("No", "Not", "Sorry", "Actually", "But")
_ALPHABETS = (string.ascii_lowercase, "aeioukstnrlmh", "абвгдежзиклмн")


class Composer:
    def __init__(self, script: Script, rng: random.Random, words: Sequence[str] = ()) -> None:
        self._script, self._rng = script, rng
        self._stray_words = [word for word in words if word not in _telling_words()]
        self._refusals = {
            kind: [t for t in script.replies[kind] if t[0].answer in ("no", "unsure")]
            for kind in _ASKS_YES_OR_NO
        }
        self._questions = [t for t in script.replies["open"] if t[0].act in ("qy", "qw")]
        self._exchange_bounds = list(accumulate(map(len, script.exchanges)))

    def call(self) -> list[Row]:
        rng = self._rng
        chance = rng.random()
        if chance < 0.04:
            turns = [spoken(turn, rng) for turn in rng.choice(self._script.calls)]
        elif chance < 0.55:
            turns = [turn for _ in range(rng.randint(5, 10)) for turn in self._drill()]
        else:
            kinds = rng.choices(list(_KINDS), list(_KINDS.values()), k=rng.randint(1, 9))
            turns = [turn for kind in kinds for turn in self._exchange(kind)]
            turns = turns[rng.random() < 0.08 :]  # the caller speaks first
        rows = [row for turn in turns for row in turn]
        if rng.random() < 0.04:  # the bot's turns are not published
            rows = [row for row in rows if row.speaker == CALLER] or rows
        return rows

    def prompt(self, kind: str) -> Turn:
        """Give an agent's turn of one kind, sometimes after a statement."""
        prompts = self._script.prompts
        turn = self._one_of(prompts[kind])
        lead = self._one_of(prompts["inform"]) if self._rng.random() < 0.1 else []
        return turn if not lead or lead[-1].unfinished else lead + turn

    def _drill(self) -> list[Turn]:
        """Give a written reply after a short prompt. The replies are what is hard to learn."""
        rng = self._rng
        [pool] = rng.choices(list(_DRILLS), list(_DRILLS.values()))
        if pool == "exchange":
            return self._exchange(pool)
        kind = pool if pool in _KINDS else rng.choice(_AFTER_WHICH_ANY)
        prompts = self._script.prompts[kind]
        prompt = min((self._one_of(prompts) for _ in range(4)), key=_length)
        replies = self._script.replies
        if pool == "stray":
            return [prompt, self._stray(kind)]
        if pool == "two matters":
            both = self._one_of(replies["open"]) + self._one_of(replies["open"])
            return [prompt, [row._replace(answer=NO_ANSWER) for row in both]]
        return [prompt, self._disfluent(self._one_of(replies[pool]))]

    def _one_of(self, turns: list[Turn]) -> Turn:
        return spoken(self._rng.choice(turns), self._rng)

    def _exchange(self, kind: str) -> list[Turn]:
        if kind == "exchange":
            [(prompt, *replies)] = self._rng.choices(
                self._script.exchanges, None, cum_weights=self._exchange_bounds
            )
            return [spoken(prompt, self._rng), self._disfluent(self._one_of(replies))]
        return [self.prompt(kind), self._disfluent(self._reply(kind))]

    def _reply(self, kind: str) -> Turn:
        rng, replies = self._rng, self._script.replies
        chance = rng.random()
        if chance < 0.06:
            return self._stray(kind)
        if chance < 0.13:  # callers often answer another question than the one asked
            return self._one_of(replies[rng.choice(("value", "value", "open"))])
        if chance < 0.27 or kind not in replies:
            return self._one_of(replies["any"])
        plain = self._script.plain_replies.get(kind)
        is_plain = plain and chance < 0.55
        turn = self._one_of(plain if plain and is_plain else replies[kind])
        answer, chance = turn[0].answer, rng.random()
        if turn[-1].unfinished or len(turn) > 2:
            return turn
        if answer == "yes" and chance < 0.12 and self._refusals.get(kind):
            first, *rest = self._one_of(self._refusals[kind])
            first = first._replace(text=f"{rng.choice(_SECOND_THOUGHTS)} {first.text}".strip())
            return [row._replace(answer=first.answer) for row in (*turn, first, *rest)]
        goes_on = chance > (0.15 if kind == "open" else 0.75)
        if answer and is_plain and goes_on and turn[-1].act in _LEADS_ON:
            more = self._one_of(replies[rng.choice(("value", "value", "open"))])
            if not more[0].text.startswith(_CORRECTS) and more[0].answer == NO_ANSWER:
                return [row._replace(answer=answer) for row in turn + more]
        if answer and 0.1 < chance < 0.17 and self._questions:
            return [row._replace(answer=answer) for row in turn + self._one_of(self._questions)]
        return turn

    def _stray(self, kind: str) -> Turn:
        """Give a reply that is no evidence of anything: stray words, or no known word."""
        rng = self._rng
        length = rng.choice((1, 1, 1, 1, 2, 3))
        if self._stray_words and rng.random() < 0.7:
            # Common words come first in a vocabulary, and are misheard for a reply most often.
            places = (int(len(self._stray_words) * rng.random() ** 2) for _ in range(length))
            words, act = [self._stray_words[place] for place in places], "sd"
        else:
            letters = rng.choice(_ALPHABETS)
            words = ["".join(rng.choices(letters, k=rng.randint(3, 8))) for _ in range(length)]
            if self._stray_words and rng.random() < 0.6:  # unknown words are told by their endings
                words = [word + rng.choice(self._stray_words) for word in words]
            act = "sd" if kind == "value" else "x"
        return [Row(CALLER, " ".join(words) + ".", act, answer=NO_ANSWER)]

    def _disfluent(self, turn: Turn) -> Turn:
        first, chance = turn[0], self._rng.random()
        if chance > 0.12 or first.act in _TAKES_NO_FILLER:
            return turn
        start = first.text.split()[0] if chance < 0.025 else self._rng.choice(_FILLERS)
        return [first._replace(text=f"{start} {first.text}"), *turn[1:]]


def _length(turn: Turn) -> int:
    return sum(len(row.text) for row in turn)


@cache
def _telling_words() -> set[str]:
    """Give the words of short acts other than statements; alone, these do mean something."""
    script = read_script("train")
    pools = [*script.calls, *script.exchanges, *script.replies.values()]
    rng = random.Random(0)
    rows = (row for pool in pools for turn in pool for _ in range(3) for row in spoken(turn, rng))
    acts = map(tokenise, {row.text for row in rows if row.act != "sd" and len(row.text) < 24})
    return {token.word for act in acts if len(act) <= 2 for token in act}
