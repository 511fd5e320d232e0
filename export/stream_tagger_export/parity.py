"""Checking that a bundle computes what the trained model did."""

import numpy as np

from stream_tagger.bundle import Bundle
from stream_tagger.errors import StreamTaggerError
from stream_tagger.graphs import Array
from stream_tagger.model import Model, Outputs, Run, Step
from stream_tagger.state import State
from stream_tagger_training.run import Reference

TOLERANCE = 1e-3
ROUNDING_TOLERANCE = 0.02


class ParityError(StreamTaggerError):
    """The exported graphs disagree with the trained model."""


def check_parity(bundle: Bundle, references: list[Reference]) -> float:
    """Give the largest difference in any probability, or raise if it is too large."""
    worst = max(float(_differences(bundle, reference).max()) for reference in references)
    if not worst <= TOLERANCE:
        raise ParityError(
            f"the ONNX graphs differ from the trained model by {worst:.2g}, "
            f"more than {TOLERANCE}: no bundle was written"
        )
    return worst


def check_rounding(bundle: Bundle, references: list[Reference]) -> float:
    """Do as `check_parity` for integer weights, which only have to be close on average.

    Only whole acts are compared, because rounding can move a doubtful boundary.
    """
    differences = np.concatenate([_differences(bundle, r) for r in references if not r.split])
    if not (mean := differences.mean()) <= ROUNDING_TOLERANCE:
        raise ParityError(
            f"integer weights change the probabilities by {mean:.2g} on average, more than "
            f"{ROUNDING_TOLERANCE}: no bundle was written. Set integer_weights = false"
        )
    return float(differences.max())


def _differences(bundle: Bundle, reference: Reference) -> Array:
    """Give each act's largest difference.

    The events are fed one at a time, so that the state goes out and in as it does in service.
    """
    model, expected = Model(bundle, reference.split), np.array(reference.probabilities)
    state, outputs = State(), Outputs()
    for reading, turn in zip(model.read(reference.texts), reference.turns, strict=True):
        model.follow([Run([Step(turn, reading)], len(reading.spans), state, True)], outputs)
    found = np.concatenate(outputs.probabilities).reshape(len(outputs.spans), -1)
    if outputs.decisions:
        found = np.hstack([found, np.concatenate(outputs.decisions)])
    if found.shape != expected.shape:
        return np.array([np.inf])
    largest: Array = np.nan_to_num(np.abs(found - expected), nan=np.inf).max(1)
    return largest
