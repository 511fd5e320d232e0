"""How far confidences are from the share that is right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_BINS = 10


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    size: int


def bins_of(confidences: Sequence[float], right: Sequence[bool]) -> list[Bin]:
    table = np.array([confidences, right])
    places = np.minimum(table[0] * _BINS, _BINS - 1).astype(int)
    members = (table[:, places == place] for place in np.unique(places))
    return [Bin(float(m[0].mean()), float(m[1].mean()), m.shape[1]) for m in members]


def calibration_error(bins: list[Bin]) -> float:
    """Give the mean gap between confidence and accuracy."""
    gaps = sum(abs(b.confidence - b.accuracy) * b.size for b in bins)
    return gaps / max(sum(b.size for b in bins), 1)
