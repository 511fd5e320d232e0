"""Batched calls to a bundle's two ONNX graphs.

`words.onnx` finds and encodes the acts of each text, with no state, so any texts can share a call.
`context.onnx` labels runs of acts, and takes and returns each conversation's hidden state.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence, Sized
from itertools import zip_longest

import msgspec
import numpy as np
import numpy.typing as npt

from stream_tagger import turns
from stream_tagger.bundle import METADATA_FILE, Bundle
from stream_tagger.errors import BundleError
from stream_tagger.text import MARKS, chunks, spans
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
# Long sequences still gain from sharing a call, until its memory matters more.
_FEWEST_A_CALL = 8
_MOST_CELLS_A_CALL = 8192
_MOST_WORDS_A_CALL = 50_001
_CACHED_TEXTS = 16_384
_LONGEST_CACHED_TEXT = 40


class Reading(msgspec.Struct, gc=False):
    """What the word level makes of a text. It does not depend on the conversation."""

    vectors: bytes
    """A float32 vector for each act."""
    spans: list[tuple[int, int]]
    words: int
    known_words: int


class Step(msgspec.Struct, gc=False):
    """One event of a run."""

    reading: Reading
    turn: int
    """One of the kinds in `turns`."""
    row: int = 0
    """Where its first act lies in the outputs; `Model.follow` sets it."""


class Run(msgspec.Struct, gc=False):
    """Consecutive events of one conversation."""

    steps: list[Step]
    hidden: bytes
    """The state before them, which `Model.follow` replaces with the state after them."""


class Outputs(msgspec.Struct, gc=False):
    """The arrays of each call to the context graph. Joined, they have a row for each act."""

    probabilities: list[Floats] = []
    """Those of the act's tag, then those of the tag to come."""
    decisions: list[Floats] = []
    """The columns of `decisions.COLUMNS`; empty for a bundle without those heads."""
    rows: int = 0


class Model:
    def __init__(self, bundle: Bundle, split: bool) -> None:
        vocabulary = Vocabulary(bundle.words)
        self._encode = vocabulary.encode_chunks
        self._first_known_token = vocabulary.first_known * len(MARKS)
        self.words_read = self.words_known = 0
        self._words = _session(bundle, WORDS_GRAPH)
        self._context = _session(bundle, CONTEXT_GRAPH)
        self._split = np.array(split)
        self._readings: dict[str, Reading] = {}
        shapes = {output.name: output.shape for output in self._context.get_outputs()}
        self._context_outputs = list(shapes)
        self.has_decisions = "decisions" in shapes
        self.fresh_state = np.zeros(shapes["next_state"][1], np.float32).tobytes()
        if shapes["probabilities"][2] not in ("tags", len(bundle.metadata.tags)):
            raise BundleError(f"{METADATA_FILE} of model {bundle.id} lacks some of its `tags`")

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """Find and encode the acts of each text. Short texts recur, so they are remembered."""
        remembered = self._readings
        unread = [text for text in texts if text not in remembered]
        fresh = self._read_afresh(unread) if unread else {}
        readings = [fresh.get(text) or remembered[text] for text in texts]
        if len(remembered) > _CACHED_TEXTS:
            remembered.clear()
        for text, reading in fresh.items():
            if len(text) <= _LONGEST_CACHED_TEXT:
                remembered[text] = reading
        for reading in readings:
            self.words_read += reading.words
            self.words_known += reading.known_words
        return readings

    def _read_afresh(self, texts: list[str]) -> dict[str, Reading]:
        texts = list(dict.fromkeys(texts))
        pieces = list(map(chunks, texts))
        tokens = list(map(self._encode, pieces))
        readings = {}
        for members in _similar_lengths(tokens):
            if len(tokens[members[0]]) > _MOST_WORDS_A_CALL and self._split:
                readings[texts[members[0]]] = self._read_in_halves(texts[members[0]])
                continue
            padded = _padded([tokens[member] for member in members], 0)
            inputs = {"tokens": padded, "split": self._split}
            found, first_tokens = self._words.run(["acts", "first_tokens"], inputs)
            vectors, size, firsts = found.tobytes(), found.strides[0], [*first_tokens.tolist(), 0]
            start = 0
            for member in members:
                stop, text, ids = firsts.index(0, start + 1), texts[member], tokens[member]
                readings[text] = Reading(
                    vectors[start * size : stop * size],
                    spans(text, pieces[member], firsts[start:stop]),
                    len(ids),
                    len(ids) - bisect_left(sorted(ids), self._first_known_token),
                )
                start = stop
        return readings

    def _read_in_halves(self, text: str) -> Reading:
        """Only ideographs, with a token to a character, make a text within the limit this long."""
        middle = len(text) // 2
        first, second = (self._read_afresh([half])[half] for half in (text[:middle], text[middle:]))
        return Reading(
            first.vectors + second.vectors,
            first.spans + [(start + middle, end + middle) for start, end in second.spans],
            first.words + second.words,
            first.known_words + second.known_words,
        )

    def follow(self, runs: list[Run], outputs: Outputs) -> None:
        """Label each run from its state, and add the results to `outputs`."""
        kinds = []
        for run in runs:
            of_run = []
            for step in run.steps:
                of_run.append(step.turn)
                if (later_acts := len(step.reading.spans) - 1) > 0:
                    of_run += [turns.CONTINUES] * later_acts
            kinds.append(of_run)
        for members in _similar_lengths(kinds):
            self._follow_together([runs[m] for m in members], [kinds[m] for m in members], outputs)

    def _follow_together(self, runs: list[Run], kinds: list[list[int]], outputs: Outputs) -> None:
        all_kinds: list[int] = []
        vectors, order, row = [], [], outputs.rows
        for run, of_run in zip(runs, kinds, strict=True):
            order.append(range(len(all_kinds), len(all_kinds) + len(of_run)))
            all_kinds += of_run
            for step in run.steps:
                step.row = row
                row += len(step.reading.spans)
                vectors.append(step.reading.vectors)
        inputs = {
            "acts": _matrix(vectors, len(all_kinds)),
            "turns": np.array(all_kinds, np.int64),
            "order": _padded(order, -1),
            "split": self._split,
            "state": _matrix([run.hidden for run in runs], len(runs)),
        }
        probabilities, state, *decisions = self._context.run(self._context_outputs, inputs)
        outputs.probabilities.append(probabilities)
        outputs.decisions += decisions
        outputs.rows = row
        joined, size = state.tobytes(), len(self.fresh_state)
        for place, run in enumerate(runs):
            run.hidden = joined[place * size : (place + 1) * size]


def _similar_lengths(sequences: Sequence[Sized]) -> Iterator[list[int]]:
    """Group the sequences' indices, longest first, so that little padding is computed."""
    if len(sequences) == 1:
        yield [0]
        return
    lengths = list(map(len, sequences))
    group: list[int] = []
    longest = padding = room = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += longest - lengths[index]
        if group and (padding > _SPARE_PADDING or len(group) >= room):
            yield group
            group = []
        if not group:
            longest, padding = lengths[index], 0
            room = max(_CELLS_A_CALL // longest, min(_FEWEST_A_CALL, _MOST_CELLS_A_CALL // longest))
        group.append(index)
    yield group


def _padded(sequences: Sequence[Sequence[int]], padding: int) -> Ints:
    """Time runs down the first axis."""
    return np.array(list(zip_longest(*sequences, fillvalue=padding)), np.int64)


def _matrix(parts: list[bytes], rows: int) -> Floats:
    return np.frombuffer(b"".join(parts), np.float32).reshape(rows, -1)


def _session(bundle: Bundle, graph: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One worker for each core scales better than threads inside one call.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    # The arena would keep for good what one very long text needed.
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(bundle.files[graph], options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise BundleError(f"{graph} of model {bundle.id} cannot be loaded: {error}") from None
