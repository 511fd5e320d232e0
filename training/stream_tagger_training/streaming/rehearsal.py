"""What a correction trains on: the table's turns in many contexts, and unlabelled calls."""

import random
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from stream_tagger import Tagger
from stream_tagger_training.corpora.corpus import NO_ANSWER, Conversation, Corpus, Row, bare
from stream_tagger_training.service_calls.composer import Composer
from stream_tagger_training.service_calls.script import AGENT, CALLER, Turn, read_script
from stream_tagger_training.streaming.pieces import UNREHEARSED

_YES_NO: tuple[str, ...] = ("offer", "confirm", "fact")
_ANY: tuple[str, ...] = (*_YES_NO, "inform", "inform", "value", "open", "request", "more")
# The kinds of written prompt that resemble a turn, by its act or else its group.
_PROMPTS_LIKE = {
    **dict.fromkeys(("qw", "qo"), ("value", "open")),
    "question": _YES_NO,
    "directive": ("request", "value", "offer"),
    "closing": ("bye",),
    "hold": ("wait",),
    "greeting": ("open",),
}
_DEPENDS_ON_THE_PROMPT = ("affirm", "deny", "backchannel")
_TURNS_OF_CONTEXT = 3
_SHOWINGS_FOR_A_REHEARSED_CALL = 1.2
_TURNS_A_CALL = 3
_LARGE_TABLE = 400
_WEIGHT_OF_A_MISTAKE = 4


class _Lesson(NamedTuple):
    """One labelled turn of the table."""

    context: list[Row]
    turn: Turn
    prompts: tuple[str, ...]
    """The kinds of prompt after which it should get the same labels."""
    is_mistaken: bool


class Rehearsal:
    def __init__(self, table: Corpus, model: str) -> None:
        tagger, groups = Tagger(model, split=False), {tag.act: tag.group for tag in table.tags}
        self._lessons = [
            lesson for call in table.splits["train"] for lesson in _lessons(call, tagger, groups)
        ]
        if len(self._lessons) >= _LARGE_TABLE // 4:
            # Holding this much of the user's speech to the old labels would undo the lessons.
            for context in (lesson.context for lesson in self._lessons):
                context[:] = [row._replace(also=UNREHEARSED) for row in context]
        self._weights = [_WEIGHT_OF_A_MISTAKE if x.is_mistaken else 1 for x in self._lessons]
        self._by_words: defaultdict[str, list[_Lesson]] = defaultdict(list)
        for lesson in self._lessons:
            self._by_words[_words(lesson.turn)].append(lesson)

    def calls(self, count: int, rng: random.Random) -> list[Conversation]:
        """Give `count` calls to rehearse, and calls made of the table's turns."""
        composer = Composer(read_script("train"), rng)
        calls = [self._rehearsed(composer.call(), rng) for _ in range(count)]
        showings = max(int(count * _SHOWINGS_FOR_A_REHEARSED_CALL), len(self._lessons))
        # A large table has varied contexts of its own.
        own_context = 0.35 + 0.55 * min(len(self._lessons) / _LARGE_TABLE, 1)
        for _ in range(showings // _TURNS_A_CALL):
            lessons = rng.choices(self._lessons, self._weights, k=_TURNS_A_CALL)
            calls.append(
                [row for lesson in lessons for row in _shown(lesson, own_context, composer, rng)]
            )
        return [Conversation(str(number), rows) for number, rows in enumerate(calls)]

    def _rehearsed(self, call: list[Row], rng: random.Random) -> list[Row]:
        """Take the labels off a written call. Where it says what the table corrects, correct it."""
        rows: list[Row] = []
        prompts = _ANY
        for speaker, found in groupby(call, lambda row: row.speaker):
            turn = list(found)
            alike = [x for x in self._by_words.get(_words(turn), ()) if prompts[0] in x.prompts]
            if alike:
                rows += [row._replace(speaker=speaker) for row in rng.choice(alike).turn]
            else:
                rows += _unlabelled(turn)
            asks = turn[-1].act in ("qy", "qy^d", "^g")
            prompts = _YES_NO if asks else _PROMPTS_LIKE.get(turn[-1].act, ("inform",))
        return rows


def _lessons(call: Conversation, tagger: Tagger, groups: dict[str, str]) -> list[_Lesson]:
    events = [{"text": row.text, "speaker": row.speaker} for row in call.rows]
    labels = tagger.tag_many([*events, {"end_of_conversation": True}])
    lessons, start = [], 0
    for (speaker, is_labelled), found in groupby(call.rows, lambda r: (r.speaker, bool(r.act))):
        turn = list(found)
        if is_labelled:
            sides = [
                row._replace(speaker=CALLER if row.speaker == speaker else AGENT)
                for row in call.rows[max(start - _TURNS_OF_CONTEXT, 0) : start + len(turn)]
            ]
            own, prompts = {groups[row.act] for row in turn}, _ANY
            if start and (own & {*_DEPENDS_ON_THE_PROMPT, "statement"}):
                last = labels[start - 1]
                prompts = _PROMPTS_LIKE.get(last.act) or _PROMPTS_LIKE.get(last.group, ("inform",))
            elif own & {*_DEPENDS_ON_THE_PROMPT}:
                prompts = ("inform",) if own == {"backchannel"} else _YES_NO
            guesses = zip(turn, labels[start:], strict=False)
            is_mistaken = any(label.act not in (row.act, *row.also) for row, label in guesses)
            context = _unlabelled(sides[: -len(turn)])
            lessons.append(_Lesson(context, sides[-len(turn) :], prompts, is_mistaken))
        start += len(turn)
    return lessons


def _shown(
    lesson: _Lesson, own_context: float, composer: Composer, rng: random.Random
) -> list[Row]:
    if rng.random() < own_context:
        return lesson.context + lesson.turn
    return _unlabelled(composer.prompt(rng.choice(lesson.prompts))) + lesson.turn


def _unlabelled(rows: list[Row]) -> list[Row]:
    return [Row(row.speaker, row.text, "", answer=NO_ANSWER) for row in rows]


def _words(turn: Turn) -> str:
    return bare(" ".join(row.text for row in turn))
