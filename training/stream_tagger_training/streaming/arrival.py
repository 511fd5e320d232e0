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


def with_pauses(finals: list[Event], rate: float, rng: np.random.Generator) -> list[Event]:
    """End events early, at about `rate` a word.

    The model cannot tell a final that stops early from an interim, so this teaches both.
    """
    events: list[Event] = []
    for final in finals:
        events.append([])
        # Every turn is heard after its first word, and most turns are short.
        until_pause = 1 if rng.random() < rate else rng.geometric(rate)
        for piece in final:
            while until_pause < len(piece.tokens):
                if until_pause:
                    events[-1].append(piece._replace(tokens=piece.tokens[:until_pause], cut=True))
                events.append([])
                piece = piece._replace(tokens=piece.tokens[until_pause:])
                until_pause = 1 + rng.geometric(rate)
            events[-1].append(piece)
            until_pause -= len(piece.tokens)
    return events
