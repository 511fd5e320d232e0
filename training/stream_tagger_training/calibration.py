"""Scaling logits, so that a confidence of 0.8 is right four times in five."""

import numpy as np
import numpy.typing as npt
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression


def fit_temperature(logits: npt.NDArray[np.floating], acts: npt.NDArray[np.int64]) -> float:
    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logits / np.exp(log_temperature), axis=1)
        return -float(scaled[np.arange(len(acts)), acts].mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-2.5, 4), method="bounded").x))


def fit_line(logits: npt.NDArray[np.floating], flags: npt.NDArray[np.int64]) -> tuple[float, float]:
    """Give the slope and the shift that calibrate a yes-or-no logit (Platt scaling)."""
    if len(set(flags.tolist())) < 2:
        return 1.0, 0.0
    line = LogisticRegression().fit(logits[:, None], flags)
    return float(line.coef_[0, 0]), float(line.intercept_[0])
