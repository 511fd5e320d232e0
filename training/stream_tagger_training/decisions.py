"""The right `answer`, `interrupts` and `complete` for an event, from the labels of its acts."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from stream_tagger.bundle import Tag
from stream_tagger.decisions import ANSWERS
from stream_tagger.groups import HEDGES, PASSIVE_GROUPS
from stream_tagger_training.corpora.corpus import NO_ANSWER, Row

UNKNOWN = -1
"""The labels do not settle it, so nothing is taught or scored."""
_NONE, _YES, _NO, _UNSURE = range(len(ANSWERS))
_ANSWER_NUMBERS = {NO_ANSWER: _NONE, "yes": _YES, "no": _NO, "unsure": _UNSURE}
_BARE_ANSWERS = {"ny": _YES, "nn": _NO}


class Decisions(NamedTuple):
    """`answer` is a place in `ANSWERS`, and the others are 0 or 1. Any may be `UNKNOWN`."""

    answer: int
    interrupts: int
    complete: int
    waiting: int


class Cue(NamedTuple):
    """What one act contributes to the decisions of an event that holds it."""

    answer: int
    """That of its whole turn."""
    answers: bool
    """The act carries that answer, or a part of it."""
    opens_answer: bool
    """It is the first such act, and more than a bare yes or no."""
    may_turn: bool
    """The answer is not yet clear when this act ends."""
    interrupts: int
    finished: bool
    holds: bool
    waits: bool


_OF_CONTEXT = Cue(
    answer=UNKNOWN,
    answers=False,
    opens_answer=False,
    may_turn=False,
    interrupts=UNKNOWN,
    finished=True,
    holds=False,
    waits=False,
)


class CueReader:
    def __init__(self, tags: list[Tag]) -> None:
        self._groups = {tag.act: tag.group for tag in tags}
        sides = {"affirm": _YES, "deny": _NO}
        self._polarity = {
            tag.act: _UNSURE if tag.act in (*HEDGES, "no") else sides.get(tag.group, _NONE)
            for tag in tags
        }

    def cues(self, rows: Sequence[Row]) -> list[Cue]:
        """Give a cue for each row of a call."""
        cues: list[Cue] = []
        was_asked = False
        for _, found in groupby(rows, lambda row: (row.speaker, row.answer, not row.act)):
            turn = list(found)
            if not turn[0].act:
                cues += [_OF_CONTEXT] * len(turn)
                was_asked = True
                continue
            cues += self._of_turn(turn, was_asked)
            was_asked = any(self._groups[row.act] in ("question", "directive") for row in turn)
        return cues

    def _of_turn(self, turn: list[Row], was_asked: bool) -> list[Cue]:
        polarities = [self._polarity[row.act] for row in turn]
        if turn[0].answer:
            answer = _ANSWER_NUMBERS[turn[0].answer]
            # Otherwise the answer is indirect, or a first one is taken back.
            is_direct = set(polarities) - {_NONE} == {answer}
            answers = [answer] * len(turn)
            carries = [answer != _NONE and (p == answer or not is_direct) for p in polarities]
        else:
            is_direct, answers = True, [self._implied(row, was_asked) for row in turn]
            carries = [answer > _NONE for answer in answers]
        first = carries.index(True) if any(carries) else -1
        return [
            Cue(
                answer=answers[place],
                answers=carries[place],
                opens_answer=place == first and row.act not in _BARE_ANSWERS,
                may_turn=not is_direct and place < len(turn) - 1,
                interrupts=self._interrupts(row),
                finished=not (
                    row.unfinished
                    or self._groups[row.act] == "fragment"
                    # "Okay" or "sorry" may be a whole act, but here the turn goes on.
                    or (place < len(turn) - 1 and row.text.count(" ") < 2)
                ),
                holds=self._groups[row.act] == "hold",
                waits=row.waits,
            )
            for place, row in enumerate(turn)
        ]

    def _implied(self, row: Row, was_asked: bool) -> int:
        """Give what can be told from a corpus that labels acts but not answers."""
        if row.act in _BARE_ANSWERS and not row.also:
            return _BARE_ANSWERS[row.act]
        may_answer = any(self._polarity[act] for act in (row.act, *row.also))
        # Some tag sets file yes and no under statements.
        return UNKNOWN if may_answer or was_asked or len(row.text) < 16 else _NONE

    def _interrupts(self, row: Row) -> int:
        groups = {self._groups[act] for act in (row.act, *row.also)}
        if "fragment" in groups and " " in row.text:  # a false start may be a bid to speak
            return UNKNOWN
        if groups == {"statement"} and not row.answer and len(row.text) < 16:
            return UNKNOWN
        passive = {group in PASSIVE_GROUPS for group in groups}
        return UNKNOWN if len(passive) > 1 else int(not passive.pop())


def decide(cues: Sequence[Cue], words_before_cut: int = 0) -> Decisions:
    """Give the decisions of an event made of these acts.

    `words_before_cut` says how much of the last act was said, if the event stops inside it.
    """
    last = cues[-1]
    interrupts = {cue.interrupts for cue in cues}
    return Decisions(
        answer=_answer(cues, words_before_cut),
        interrupts=1 if 1 in interrupts else min(interrupts),
        complete=int(last.finished and not words_before_cut),
        waiting=int(last.holds or last.waits) if any(cue.holds for cue in cues) else UNKNOWN,
    )


def _answer(cues: Sequence[Cue], words_before_cut: int) -> int:
    last = cues[-1]
    carried = [cue.answer for cue in cues if cue.answers]
    if any(cue.answer == UNKNOWN for cue in cues):
        return UNKNOWN
    if not carried:
        return _NONE
    if words_before_cut and last.opens_answer:
        if words_before_cut == 1:
            return _NONE
        return _NO if last.answer == _NO and not last.may_turn else UNKNOWN
    if last.may_turn and (len(cues) == 1 or not words_before_cut):
        return UNKNOWN
    return carried[-1]
