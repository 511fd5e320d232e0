"""Temperature scaling, so that a confidence of 0.8 is right four times in five."""

import numpy as np
import numpy.typing as npt
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_temperature(logits: npt.NDArray[np.floating], acts: npt.NDArray[np.int64]) -> float:
    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logits / np.exp(log_temperature), axis=1)
        return -float(scaled[np.arange(len(acts)), acts].mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-2.5, 4), method="bounded").x))
