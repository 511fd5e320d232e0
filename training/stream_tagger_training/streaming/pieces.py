"""Calls as tokens, each act with what the network should make of it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from stream_tagger.bundle import Tag
from stream_tagger.model import Floats
from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.corpora.corpus import Conversation, Row
from stream_tagger_training.decisions import Cue, CueReader

LABELLED = 0.01
"""A target whose weights sum to less is that of context."""
UNREHEARSED = ("",)
"""As a context row's `also`: its target is all zeros, and a correction leaves it free to change."""
_LIKELIEST = 0.1
_POSSIBLE = 1e-6
_SHORT_ACT = 3
_SHORT_ANSWER = 7


class Piece(NamedTuple):
    """An act, or the part of one that lies in an event."""

    tokens: list[int]
    speaker: str
    utterance: int
    """Its act's place in the call."""
    target: Floats
    """The weights of the tags, for punctuated text and then for bare text.

    Weight that is left over from 1 may go to any tag whose entry is not zero.
    """
    cue: Cue
    fragile: bool
    """Changing one of its words would change its act, so noise leaves it alone."""
    cut: bool = False
    """The act goes on in a later event."""


class Call(NamedTuple):
    utterances: list[Piece]
    """Whole acts, with continuations joined."""
    rows: list[Piece]
    """In the order spoken, with no later words moved forward."""
    is_service: bool


class CallEncoder:
    def __init__(self, vocabulary: Vocabulary, tags: list[Tag]) -> None:
        self._encode = vocabulary.encode
        self._cues = CueReader(tags).cues
        self._numbers = {tag.act: number for number, tag in enumerate(tags)}
        self._robust = {tag.act for tag in tags if tag.group in ("statement", "fragment")}
        self._target = cache(self._new_target)

    def encode(self, calls: list[Conversation], targets: Floats | None = None) -> list[Call]:
        """`targets` has a row for each utterance of the calls, to use in place of its label."""
        encoded, first = [], 0
        for call in calls:
            whole = call.utterances()
            utterances = [
                self._piece(row, number, cue, None if targets is None else targets[first + number])
                for number, (row, cue) in enumerate(zip(whole, self._cues(whole), strict=True))
            ]
            rows = utterances if len(whole) == len(call.rows) else self._as_spoken(call, utterances)
            encoded.append(Call(utterances, rows, any(row.answer for row in whole)))
            first += len(whole)
        return encoded

    def _piece(self, row: Row, number: int, cue: Cue, target: Floats | None) -> Piece:
        tokens = self._encode(row.text)
        fragile = (cue.answers and len(tokens) <= _SHORT_ANSWER) or (
            len(tokens) <= _SHORT_ACT and row.act not in self._robust
        )
        if target is None:
            target = self._target(row.act, row.also)
        return Piece(tokens, row.speaker, number, target, cue, fragile)

    def _as_spoken(self, call: Conversation, utterances: list[Piece]) -> list[Piece]:
        numbers = call.utterance_numbers()
        last_places = {number: place for place, number in enumerate(numbers)}
        return [
            utterances[number]._replace(
                tokens=self._encode(row.text), cut=place < last_places[number]
            )
            for place, (row, number) in enumerate(zip(call.rows, numbers, strict=True))
        ]

    def _new_target(self, act: str, also: tuple[str, ...]) -> Floats:
        target = np.zeros((2, len(self._numbers)), np.float32)
        if not act:  # context may be any act, so it adds nothing to the loss
            return target if also == UNREHEARSED else target + _POSSIBLE
        target[:, [self._numbers[other] for other in also]] = _POSSIBLE
        target[:, self._numbers[act]] = _LIKELIEST if also else 1
        return target
