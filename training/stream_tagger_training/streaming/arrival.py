"""How a recogniser cuts what was said into events."""

import numpy as np

from stream_tagger_training.streaming.pieces import Piece

Event = list[Piece]
_BACKCHANNEL_TOKENS = 3


def in_order_of_arrival(
    pieces: list[Piece], joining: float, rng: np.random.Generator
) -> list[Event]:
    """Join pieces into finals. A listener's short reply arrives before the final it fell in."""
    finals: list[Event] = []
    for piece, chance in zip(pieces, rng.random(len(pieces)), strict=True):
        if finals and finals[-1][0].speaker == piece.speaker and chance < joining:
            finals[-1].append(piece)
        elif (
            len(finals) > 1
            and finals[-2][0].speaker == piece.speaker != finals[-1][0].speaker
            and sum(len(reply.tokens) for reply in finals[-1]) <= _BACKCHANNEL_TOKENS
            and not any(reply.cue.answers for reply in finals[-1])
            and len(finals[-2]) < 6
            and joining < 1
            and chance < joining * 0.6
        ):
            finals.append([*finals.pop(-2), piece])
        else:
            finals.append([piece])
    return finals


def with_echo(finals: list[Event], rng: np.random.Generator) -> list[Event]:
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


def with_pauses(
    finals: list[Event], share: float, fillers: set[int], rng: np.random.Generator
) -> list[Event]:
    """Cut a share of the finals in two, each at any word with the same chance.

    The model cannot tell a final that stops early from an interim, so this teaches both. No part
    is only `fillers`, which would teach that "um" is whatever followed it.
    """
    events: list[Event] = []
    for final, chance in zip(finals, rng.random(len(finals)), strict=True):
        tokens = [token for piece in final for token in piece.tokens] if chance < share else []
        first = next((place for place, token in enumerate(tokens) if token not in fillers), None)
        if first is None or first + 1 >= len(tokens):
            events.append(final)
        else:
            events += _cut(final, int(rng.integers(first + 1, len(tokens))))
    return events


def _cut(final: Event, words: int) -> tuple[Event, Event]:
    place = 0
    while words >= len(final[place].tokens):
        words -= len(final[place].tokens)
        place += 1
    if not words:
        return final[:place], final[place:]
    piece = final[place]
    said, rest = piece.tokens[:words], piece.tokens[words:]
    return (
        [*final[:place], piece._replace(tokens=said, cut=True)],
        [piece._replace(tokens=rest), *final[place + 1 :]],
    )
