"""Stretches of calls, shaped as a transcriber or a recogniser would deliver them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_tagger import turns
from stream_tagger.text import MARKS, NO_WORDS
from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.corpora.corpus import Conversation, Row
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.streaming.noise import Flags, Ints, Noise, repunctuate

_WINDOW_PIECES = 56
_BACKCHANNEL_TOKENS = 3


class Piece(NamedTuple):
    tokens: list[int]
    speaker: str
    utterance: int
    """Its row in the table of targets."""


class Call(NamedTuple):
    utterances: list[Piece]
    """Whole acts, with continuations joined."""
    rows: list[Piece]
    """In the order spoken, with no later words moved forward."""


class Window(NamedTuple):
    """Each field has an entry for each token."""

    tokens: Ints
    utterance: Ints
    turn: Ints
    """`turns.CONTINUES` except on the first token of an event."""
    split: Flags
    """Whether the model has to find the boundaries."""


def encode_calls(calls: list[Conversation], vocabulary: Vocabulary) -> list[Call]:
    def pieces(rows: list[Row], numbers: list[int]) -> list[Piece]:
        return [
            Piece(vocabulary.encode(row.text), row.speaker, first + number)
            for row, number in zip(rows, numbers, strict=True)
        ]

    encoded, first = [], 0
    for call in calls:
        whole = call.utterances()
        encoded.append(
            Call(
                pieces(whole, list(range(len(whole)))), pieces(call.rows, call.utterance_numbers())
            )
        )
        first += len(whole)
    return encoded


def reference_window(pieces: list[Piece], punctuated: bool) -> Window:
    """One event for each piece, as the transcript and bare conditions have it."""
    tokens, utterance, turn = _flatten([[piece] for piece in pieces])
    if not punctuated:
        tokens -= tokens % len(MARKS)
    return Window(tokens, utterance, turn, np.zeros(len(tokens), np.bool_))


class WindowMaker:
    def __init__(self, settings: Streaming, vocabulary: Vocabulary, calls: list[Call]) -> None:
        self._settings = settings
        self._no_words = vocabulary.index(NO_WORDS)
        tokens = np.array([token for call in calls for row in call.rows for token in row.tokens])
        self._noise = Noise(vocabulary, tokens // len(MARKS))

    def spoken(self, pieces: list[Piece]) -> list[Piece]:
        return [piece for piece in pieces if piece.tokens[0] // len(MARKS) != self._no_words]

    def windows(self, call: Call, rng: np.random.Generator) -> Iterator[Window]:
        """Cover the call once. Each window starts from a fresh state, as a new call would."""
        styles = self._settings.styles
        weights = np.array(
            [styles.transcript, styles.bare, styles.punctuated_finals, styles.bare_finals]
        )
        total = len(call.utterances)
        offset = rng.integers(_WINDOW_PIECES) if total > _WINDOW_PIECES / 2 else 0
        for first in range(-offset, total, _WINDOW_PIECES):
            start, stop = max(first, 0), first + _WINDOW_PIECES
            as_finals, is_bare = divmod(int(rng.choice(4, p=weights / weights.sum())), 2)
            pieces = call.utterances[start:stop]
            if as_finals:
                pieces = call.rows[start * len(call.rows) // total : stop * len(call.rows) // total]
            if as_finals or is_bare:
                pieces = self.spoken(pieces)
            if pieces:
                window = (
                    self._finals(pieces, rng, not is_bare)
                    if as_finals
                    else self._acts(pieces, rng, not is_bare)
                )
                words, marks = np.divmod(window.tokens, len(MARKS))
                words = self._noise.forget(words, self._settings.word_dropout, rng)
                yield window._replace(tokens=words * len(MARKS) + marks)

    def _acts(self, pieces: list[Piece], rng: np.random.Generator, punctuated: bool) -> Window:
        window = reference_window(pieces, punctuated)
        window.split[:] = rng.random() < 0.15
        return _repunctuated(window, rng) if punctuated and rng.random() < 0.06 else window

    def _finals(self, pieces: list[Piece], rng: np.random.Generator, punctuated: bool) -> Window:
        if rng.random() < 0.1:  # only one side is transcribed
            side = pieces[rng.integers(len(pieces))].speaker
            pieces = [piece for piece in pieces if piece.speaker == side]
        finals = _in_order_of_arrival(pieces, rng)
        if not punctuated and rng.random() < 0.12:
            finals = _with_echo(finals, rng)
        tokens, utterance, turn = _flatten(finals)
        pauses = (turn == turns.CONTINUES) & (rng.random(len(turn)) < rng.choice([0, 0.03, 0.07]))
        turn[pauses] = turns.SAME
        if rng.random() < 0.08:
            turn[turn > turns.OPENS] = turns.UNNAMED

        words, marks = np.divmod(tokens, len(MARKS))
        error_rate = rng.choice([0, 0.05, 0.12] if punctuated else [0, 0.1, 0.25, 0.35, 0.45])
        words, source = self._noise.mishear(words, marks, error_rate, rng)
        # An event whose first word was lost begins at the next one.
        event_start = np.maximum.accumulate(np.where(turn > 0, np.arange(len(turn)), 0))[source]
        turn = np.where(np.diff(event_start, prepend=-1) > 0, turn[event_start], turns.CONTINUES)
        tokens = words * len(MARKS) + marks[source] * punctuated
        window = Window(tokens, utterance[source], turn, np.ones(len(tokens), np.bool_))
        return _repunctuated(window, rng) if punctuated else window


def _repunctuated(window: Window, rng: np.random.Generator) -> Window:
    words, marks = np.divmod(window.tokens, len(MARKS))
    ends_act = np.diff(window.utterance, append=-1) != 0
    ends_event = np.append(window.turn[1:] != turns.CONTINUES, True)
    return window._replace(
        tokens=words * len(MARKS) + repunctuate(marks, ends_act, ends_event, rng)
    )


def _in_order_of_arrival(pieces: list[Piece], rng: np.random.Generator) -> list[list[Piece]]:
    """Join pieces into finals. A listener's short reply arrives before the final it fell in."""
    joining = rng.choice([0.3, 0.6, 0.8, 1])
    finals: list[list[Piece]] = []
    for piece, chance in zip(pieces, rng.random(len(pieces)), strict=True):
        if finals and finals[-1][0].speaker == piece.speaker and chance < joining:
            finals[-1].append(piece)
        elif (
            len(finals) > 1
            and finals[-2][0].speaker == piece.speaker != finals[-1][0].speaker
            and sum(len(reply.tokens) for reply in finals[-1]) <= _BACKCHANNEL_TOKENS
            and len(finals[-2]) < 6
            and joining < 1
            and chance < joining * 0.6
        ):
            finals.append([*finals.pop(-2), piece])
        else:
            finals.append([piece])
    return finals


def _with_echo(finals: list[list[Piece]], rng: np.random.Generator) -> list[list[Piece]]:
    """On a line with echo, one side's words turn up on the other side too."""
    loud, quiet = finals[rng.integers(len(finals))][0].speaker, None
    heard = []
    for final in finals:
        heard.append(final)
        if final[0].speaker != loud:
            quiet = final[0].speaker
        elif quiet is not None and rng.random() < 0.7:
            heard.append([piece._replace(speaker=quiet) for piece in final])
    return heard


def _flatten(events: list[list[Piece]]) -> tuple[Ints, Ints, Ints]:
    tokens: list[int] = []
    utterance: list[int] = []
    starts, kinds = [], []
    for number, event in enumerate(events):
        same = event[0].speaker == events[number - 1][0].speaker
        starts.append(len(tokens))
        kinds.append(turns.OPENS if number == 0 else turns.SAME if same else turns.CHANGED)
        for piece in event:
            tokens += piece.tokens
            utterance += [piece.utterance] * len(piece.tokens)
    turn = np.full(len(tokens), turns.CONTINUES)
    turn[starts] = kinds
    return np.array(tokens), np.array(utterance), turn
