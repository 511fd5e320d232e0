"""Stretches of calls, shaped as a transcriber or a recogniser would deliver them."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from stream_tagger import turns
from stream_tagger.model import Floats
from stream_tagger.text import MARKS, NO_WORDS
from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.decisions import decide
from stream_tagger_training.recipe import Streaming, Styles
from stream_tagger_training.streaming.arrival import (
    Event,
    in_order_of_arrival,
    with_echo,
    with_pauses,
)
from stream_tagger_training.streaming.noise import Flags, Ints, Noise, repunctuate
from stream_tagger_training.streaming.pieces import Call, Piece

_WINDOW_PIECES = 56
_FILLERS = ("uh", "um", "hm", "oh", "ah", "")


class _Line(NamedTuple):
    """The values from which each window draws one, for one kind of call."""

    joining: tuple[float, ...]
    """The chance that an act shares a final with the speaker's previous one."""
    punctuated_error_rate: tuple[float, ...]
    bare_error_rate: tuple[float, ...]
    echo: float


_CHAT = _Line((0.3, 0.6, 0.8, 1), (0, 0.05, 0.12), (0, 0, 0.1, 0.25, 0.4), 0.1)
_SERVICE = _Line((0.6, 1, 1, 1), (0, 0, 0.05), (0, 0, 0.06, 0.2), 0)
_SERVICE_STYLES = Styles(transcript=0.06, bare=0.06, punctuated_finals=0.36, bare_finals=0.52)


class Window(NamedTuple):
    """Each field but `targets` has an entry for each token."""

    tokens: Ints
    utterance: Ints
    """The row of `targets` for the token's act."""
    turn: Ints
    """`turns.CONTINUES` except on the first token of an event."""
    split: Flags
    """Whether the model has to find the boundaries."""
    decisions: Ints
    """The `Decisions` of the token's event."""
    fragile: Flags
    targets: Floats


def window_of(events: list[Event], punctuated: bool, split: bool) -> Window:
    """Give the events as they are, with no noise."""
    pieces = [piece for event in events for piece in event]
    sizes = [len(piece.tokens) for piece in pieces]
    tokens = np.fromiter(chain.from_iterable(piece.tokens for piece in pieces), np.int64)
    targets = {piece.utterance: piece.target[int(not punctuated)] for piece in pieces}
    rows = {utterance: row for row, utterance in enumerate(targets)}

    lengths, kinds, decisions = [], [], []
    for number, event in enumerate(events):
        same = event[0].speaker == events[number - 1][0].speaker
        kinds.append(turns.OPENS if number == 0 else turns.SAME if same else turns.CHANGED)
        lengths.append(sum(len(piece.tokens) for piece in event))
        decisions.append(decide([p.cue for p in event], event[-1].cut * len(event[-1].tokens)))
    turn = np.full(len(tokens), turns.CONTINUES)
    turn[np.cumsum(lengths) - lengths] = kinds
    return Window(
        tokens=tokens if punctuated else tokens - tokens % len(MARKS),
        utterance=np.array([rows[piece.utterance] for piece in pieces]).repeat(sizes),
        turn=turn,
        split=np.full(len(tokens), split),
        decisions=np.array(decisions).repeat(lengths, 0),
        fragile=np.array([piece.fragile for piece in pieces]).repeat(sizes),
        targets=np.array(list(targets.values())),
    )


def reference_window(pieces: list[Piece], punctuated: bool, split: bool = False) -> Window:
    """One event for each piece, as the transcript and bare conditions have it."""
    return window_of([[piece] for piece in pieces], punctuated, split)


class WindowMaker:
    def __init__(self, settings: Streaming, vocabulary: Vocabulary, calls: list[Call]) -> None:
        self._settings = settings
        self._no_words = vocabulary.index(NO_WORDS)
        self._fillers = {
            token for mark in MARKS for token in vocabulary.encode(f"{mark} ".join(_FILLERS))
        }
        tokens = np.array([token for call in calls for row in call.rows for token in row.tokens])
        self._noise = Noise(vocabulary, tokens // len(MARKS))

    def spoken(self, pieces: list[Piece]) -> list[Piece]:
        return [piece for piece in pieces if piece.tokens[0] // len(MARKS) != self._no_words]

    def windows(self, call: Call, rng: np.random.Generator) -> Iterator[Window]:
        """Cover the call once. Each window starts from a fresh state, as a new call would."""
        styles = _SERVICE_STYLES if call.is_service else self._settings.styles
        bounds = np.cumsum(
            [styles.transcript, styles.bare, styles.punctuated_finals, styles.bare_finals]
        )
        total = len(call.utterances)
        offset = rng.integers(_WINDOW_PIECES) if total > _WINDOW_PIECES else 0
        for first in range(-offset, total, _WINDOW_PIECES):
            start, stop = max(first, 0), first + _WINDOW_PIECES
            as_finals, is_bare = divmod(int(bounds.searchsorted(rng.random() * bounds[-1])), 2)
            pieces = call.utterances[start:stop]
            if as_finals:
                pieces = call.rows[start * len(call.rows) // total : stop * len(call.rows) // total]
            if (as_finals or is_bare) and not call.is_service:
                pieces = self.spoken(pieces)
            if not pieces:
                continue
            if as_finals:
                line = _SERVICE if call.is_service else _CHAT
                window = self._finals(pieces, line, rng, not is_bare)
            else:
                window = reference_window(pieces, not is_bare, split=rng.random() < 0.15)
                if not is_bare and rng.random() < (0.5 if call.is_service else 0.06):
                    window = _repunctuated(window, rng)
            words, marks = np.divmod(window.tokens, len(MARKS))
            words = self._noise.forget(words, window.fragile, self._settings.word_dropout, rng)
            yield window._replace(tokens=words * len(MARKS) + marks)

    def _finals(
        self, pieces: list[Piece], line: _Line, rng: np.random.Generator, punctuated: bool
    ) -> Window:
        def one_of(values: tuple[float, ...]) -> float:
            return values[rng.integers(len(values))]

        if rng.random() < line.echo:  # only one side is transcribed
            side = pieces[rng.integers(len(pieces))].speaker
            pieces = [piece for piece in pieces if piece.speaker == side]
        finals = in_order_of_arrival(pieces, one_of(line.joining), rng)
        if not punctuated and rng.random() < line.echo:
            finals = with_echo(finals, rng)
        # One share for all windows, or `complete` would guess it from the earlier events.
        finals = with_pauses(finals, self._settings.cut_share, self._fillers, rng)
        window = window_of(finals, punctuated, split=True)
        if rng.random() < 0.08:
            window.turn[window.turn > turns.OPENS] = turns.UNNAMED
        error_rate = one_of(line.punctuated_error_rate if punctuated else line.bare_error_rate)
        window = self._misheard(window, error_rate, rng)
        return _repunctuated(window, rng) if punctuated else window

    def _misheard(self, window: Window, error_rate: float, rng: np.random.Generator) -> Window:
        words, marks = np.divmod(window.tokens, len(MARKS))
        words, source = self._noise.mishear(words, marks, window.fragile, error_rate, rng)
        # An event whose first word was lost begins at the next one.
        starts = np.where(window.turn > 0, np.arange(len(window.turn)), 0)
        event_start = np.maximum.accumulate(starts)[source]
        opens_event = np.diff(event_start, prepend=-1) > 0
        return Window(
            tokens=words * len(MARKS) + marks[source],
            utterance=window.utterance[source],
            turn=np.where(opens_event, window.turn[event_start], turns.CONTINUES),
            split=window.split[source],
            decisions=window.decisions[source],
            fragile=window.fragile[source],
            targets=window.targets,
        )


def _repunctuated(window: Window, rng: np.random.Generator) -> Window:
    words, marks = np.divmod(window.tokens, len(MARKS))
    ends_act = np.diff(window.utterance, append=-1) != 0
    ends_event = np.append(window.turn[1:] != turns.CONTINUES, True)
    return window._replace(
        tokens=words * len(MARKS) + repunctuate(marks, ends_act, ends_event, rng)
    )
