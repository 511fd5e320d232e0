"""Checking that a bundle computes what the trained model did."""

import numpy as np

from stream_tagger.bundle import Bundle
from stream_tagger.errors import StreamTaggerError
from stream_tagger.model import Model, Outputs, Run, Step
from stream_tagger_training.run import Reference

TOLERANCE = 1e-3


class ParityError(StreamTaggerError):
    """The exported graphs disagree with the trained model."""


def check_parity(bundle: Bundle, references: list[Reference]) -> float:
    """Give the largest difference in any probability, or raise if it is too large."""
    worst = max(_difference(Model(bundle, reference.split), reference) for reference in references)
    if not worst <= TOLERANCE:
        raise ParityError(
            f"the ONNX graphs differ from the trained model by {worst:.2g}, "
            f"more than {TOLERANCE}: no bundle was written"
        )
    return worst


def _difference(model: Model, reference: Reference) -> float:
    """Feed one event at a time, so that the state goes out and in as it does in service."""
    expected = np.array(reference.probabilities)
    run, outputs = Run([], model.fresh_state), Outputs()
    for reading, turn in zip(model.read(reference.texts), reference.turns, strict=True):
        run.steps = [Step(reading, turn)]
        model.follow([run], outputs)
    found = np.concatenate(outputs.probabilities).reshape(outputs.rows, -1)
    if outputs.decisions:
        found = np.hstack([found, np.concatenate(outputs.decisions)])
    if found.shape != expected.shape:
        return np.inf
    return float(np.nan_to_num(np.abs(found - expected), nan=np.inf).max())
