"""Checking that a bundle computes what the trained model did."""

import numpy as np

from stream_tagger import turns
from stream_tagger.bundle import Bundle
from stream_tagger.errors import StreamTaggerError
from stream_tagger.model import Model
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
    acts = model.read(reference.texts)
    if len(acts.vectors) != len(expected):
        return np.inf
    kinds = np.full(len(expected), turns.CONTINUES)
    kinds[[rows[0] for rows in acts.rows]] = reference.turns
    found, state = np.empty(expected.shape, np.float32), [model.fresh_state]
    for rows in acts.rows:
        state = model.follow(acts.vectors, kinds, [rows], state, found)
    differences = np.abs(found[[row for rows in acts.rows for row in rows]] - expected)
    return float(np.nan_to_num(differences, nan=np.inf).max())
