"""Batched calls to a bundle's two ONNX graphs.

`words.onnx` finds and encodes the acts of each text, with no state, so any texts can share a call.
`context.onnx` labels runs of acts, and takes and returns each conversation's hidden state.
"""

import os
from collections.abc import Iterator, Sequence, Sized
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from stream_tagger.bundle import Bundle
from stream_tagger.errors import BundleError
from stream_tagger.text import MARKS
from stream_tagger.vocabulary import Vocabulary

# ONNX Runtime reports to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

WORDS_GRAPH = "words.onnx"
CONTEXT_GRAPH = "context.onnx"

Floats = npt.NDArray[np.float32]
Ints = npt.NDArray[np.int64]

# Padding that costs about as much as one more call, and a size that stays in the CPU's cache.
_SPARE_PADDING = 32
_CELLS_A_CALL = 768


class Acts(NamedTuple):
    vectors: Floats
    rows: list[list[int]]
    """For each text, the rows of its acts."""
    first_tokens: list[int]
    """For each row, the act's first token in its text."""


class Model:
    def __init__(self, bundle: Bundle, split: bool) -> None:
        vocabulary = Vocabulary(bundle.words)
        self._encode = vocabulary.encode
        self._first_known_token = vocabulary.first_known * len(MARKS)
        self.words_read = self.words_known = 0
        self._words = _session(bundle, WORDS_GRAPH)
        self._context = _session(bundle, CONTEXT_GRAPH)
        self._split = np.array(split)
        state = next(found for found in self._context.get_inputs() if found.name == "state")
        self.fresh_state = np.zeros(state.shape[1], np.float32).tobytes()

    def read(self, texts: Sequence[str]) -> Acts:
        tokens = list(map(self._encode, texts))
        self.words_read += sum(map(len, tokens))
        vectors = []
        first_tokens: list[int] = []
        rows: list[list[int]] = [[] for _ in texts]
        for members in _similar_lengths(tokens):
            padded = _padded([tokens[member] for member in members], 0)
            found, firsts = self._words.run(None, {"tokens": padded, "split": self._split})
            self.words_known += int(np.count_nonzero(padded >= self._first_known_token))
            vectors.append(found)
            owners = iter(members)
            for first in firsts.tolist():
                if first == 0:
                    owned = rows[next(owners)]
                owned.append(len(first_tokens))
                first_tokens.append(first)
        return Acts(
            vectors[0] if len(vectors) == 1 else np.concatenate(vectors), rows, first_tokens
        )

    def follow(
        self, acts: Floats, turns: Ints, runs: list[list[int]], states: list[bytes], out: Floats
    ) -> list[bytes]:
        """Label each run of rows from its state, and give the state after it.

        `out[row]` gets the probabilities of the act, then those of the act to come.
        """
        after = states.copy()
        size = len(self.fresh_state)
        for members in _similar_lengths(runs):
            chosen = [runs[member] for member in members]
            before = np.frombuffer(b"".join([states[member] for member in members]), np.float32)
            inputs = {
                "acts": acts,
                "turns": turns,
                "order": _padded(chosen, -1),
                "split": self._split,
                "state": before.reshape(len(members), -1),
            }
            probabilities, state = self._context.run(None, inputs)
            out[[row for run in chosen for row in run]] = probabilities
            joined = state.tobytes()
            for place, member in enumerate(members):
                after[member] = joined[place * size : (place + 1) * size]
        return after


def _similar_lengths(sequences: Sequence[Sized]) -> Iterator[list[int]]:
    """Group the sequences' indices, longest first, so that little padding is computed."""
    lengths = list(map(len, sequences))
    group: list[int] = []
    longest = padding = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += longest - lengths[index]
        if group and (padding > _SPARE_PADDING or len(group) >= max(_CELLS_A_CALL // longest, 8)):
            yield group
            group = []
        if not group:
            longest, padding = lengths[index], 0
        group.append(index)
    yield group


def _padded(sequences: list[list[int]], padding: int) -> Ints:
    """Time runs down the first axis."""
    return np.array(list(zip_longest(*sequences, fillvalue=padding)), np.int64)


def _session(bundle: Bundle, graph: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One worker for each core scales better than threads inside one call.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(bundle.files[graph], options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise BundleError(f"{graph} of model {bundle.id} cannot be loaded: {error}") from None
