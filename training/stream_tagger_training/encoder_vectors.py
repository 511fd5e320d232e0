"""The input vectors of a pretrained text encoder, for our own words and for its."""

from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt

from stream_tagger.text import tokenise

_COMPONENTS = 256
_MOST_WORDS = 16_000


@cache
def _encoder(name: str) -> tuple[Any, npt.NDArray[np.float32]]:
    from transformers import AutoModel, AutoTokenizer, logging

    logging.set_verbosity_error()  # the encoder's unused heads are no cause for a warning
    pieces = AutoModel.from_pretrained(name).get_input_embeddings().weight.detach().numpy()
    return AutoTokenizer.from_pretrained(name), pieces


def encoder_words(name: str) -> list[str]:
    """Give the commonest whole words of a WordPiece encoder that our tokeniser leaves alone."""
    numbers = _encoder(name)[0].get_vocab()
    words = (w for w in sorted(numbers, key=numbers.get) if w.isascii() and w.isalpha())
    return [word for word in words if tokenise(word)[0].word == word][:_MOST_WORDS]


def encoder_vectors(name: str, words: list[str]) -> npt.NDArray[np.float32]:
    """Give a row for each word, the mean of its pieces. Our own `<markers>` get zeros."""
    tokeniser, pieces = _encoder(name)
    rows = [row for row, word in enumerate(words) if not word.startswith("<")]
    spelt = tokeniser([words[row] for row in rows], add_special_tokens=False)["input_ids"]
    found = np.array([pieces[numbers or [0]].mean(0) for numbers in spelt])
    found -= found.mean(0)
    found = found @ np.linalg.eigh(found.T @ found)[1][:, -_COMPONENTS:]
    vectors = np.zeros((len(words), found.shape[1]), np.float32)
    vectors[rows] = found / found.std(1, keepdims=True) * 0.5
    return vectors
