"""A finished training run on disk: all that `export` needs, with no pickle in it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import numpy.typing as npt

from stream_tagger.bundle import Tag
from stream_tagger.errors import StreamTaggerError
from stream_tagger_training.recipe import Recipe

Weights = dict[str, npt.NDArray[Any]]
_RUN_FILE, _WEIGHTS_FILE = "run.json", "weights.npz"


class Fitted(NamedTuple):
    """What training any kind of model gives."""

    words: list[str]
    weights: Weights
    predict: Callable[[list[str], list[int], bool], npt.NDArray[np.floating]]
    """From one call's texts, their kinds of turn and whether to split them, a row for each
    act: the probabilities of its tag, of the tag after it, and of any decisions."""


class Reference(msgspec.Struct):
    """What the trained model made of a call. An export has to reproduce it."""

    texts: list[str]
    turns: list[int]
    split: bool
    probabilities: list[list[float]]


class Run(msgspec.Struct):
    recipe: Recipe
    corpus: str
    licence: str
    tags: list[Tag]
    words: list[str]
    references: list[Reference]


def save_run(folder: Path, run: Run, weights: Weights) -> None:
    np.savez(folder / _WEIGHTS_FILE, allow_pickle=False, **weights)
    (folder / _RUN_FILE).write_bytes(msgspec.json.encode(run))


def load_run(folder: Path) -> tuple[Run, Weights]:
    if not (folder / _RUN_FILE).is_file():
        raise StreamTaggerError(f"{folder} is not a finished training run: it has no {_RUN_FILE}")
    with np.load(folder / _WEIGHTS_FILE) as weights:
        return msgspec.json.decode((folder / _RUN_FILE).read_bytes(), type=Run), dict(weights)
