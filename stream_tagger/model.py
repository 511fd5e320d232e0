"""Batched calls to a bundle's two ONNX graphs.

`words.onnx` finds and encodes the acts of each text, with no state, so any texts can share a call.
`context.onnx` labels runs of acts, and takes and returns each conversation's hidden state.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import msgspec
import numpy as np
import numpy.typing as npt

from stream_tagger import turns
from stream_tagger.bundle import METADATA_FILE, Bundle
from stream_tagger.errors import BundleError
from stream_tagger.graphs import Array, load_graph
from stream_tagger.state import State
from stream_tagger.text import spans
from stream_tagger.vocabulary import Vocabulary

WORDS_GRAPH = "words.onnx"
CONTEXT_GRAPH = "context.onnx"

Floats = npt.NDArray[np.float32]
Ints = npt.NDArray[np.int64]

# Padding that costs about as much as one more call, and a size that stays in the CPU's cache.
_SPARE_PADDING = 64
_CELLS_A_CALL = 1024
# Long sequences still gain from sharing a call, until its memory matters more.
_FEWEST_A_CALL = 8
_MOST_CELLS_A_CALL = 8192
_MOST_WORDS_A_CALL = 50_001
_CACHED_TEXTS = 16_384
_LONGEST_CACHED_TEXT = 40


class Reading(msgspec.Struct, gc=False, frozen=True):
    """What the word level makes of a text. It does not depend on the conversation."""

    vectors: bytes
    """A float32 vector for each act."""
    spans: list[tuple[int, int]]
    words: int
    known_words: int


class Step(msgspec.Struct, gc=False):
    """One event of a run."""

    turn: int
    """One of the kinds in `turns`."""
    reading: Reading = Reading(b"", [], 0, 0)
    row: int = 0
    """Where its first act lies in the outputs; `Model.follow` sets it."""


class Run(msgspec.Struct, gc=False):
    """Consecutive events of one conversation."""

    steps: list[Step]
    acts: int
    """How many there are in all the steps."""
    state: State
    moves_state: bool
    hidden: bytes = b""
    """The state before the steps; `Model.follow` sets it."""


class Outputs(msgspec.Struct, gc=False):
    """The arrays of each call to the context graph. Joined, they have a row for each act."""

    probabilities: list[Floats] = []
    """Those of the act's tag, then those of the tag to come."""
    decisions: list[Floats] = []
    """The columns of `decisions.COLUMNS`; empty for a bundle without those heads."""
    spans: list[tuple[int, int]] = []
    """Where each act lies in its text."""


class Model:
    def __init__(self, bundle: Bundle, split: bool) -> None:
        self._cut = Vocabulary(bundle.words).cut
        self.words_read = self.words_known = 0
        self._words, _ = load_graph(bundle, WORDS_GRAPH)
        self._context, shapes = load_graph(bundle, CONTEXT_GRAPH)
        self._split = np.array(split)
        self._readings: dict[str, Reading] = {}
        self.has_decisions = "decisions" in shapes
        self.fresh_state = np.zeros(shapes["next_state"][1], np.float32).tobytes()
        if shapes["probabilities"][2] not in ("tags", len(bundle.metadata.tags)):
            raise BundleError(f"{METADATA_FILE} of model {bundle.id} lacks some of its `tags`")

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """Find and encode the acts of each text. Short texts recur, so they are remembered."""
        remembered = self._readings
        if len(remembered) > _CACHED_TEXTS:
            remembered.clear()
        unread = [text for text in dict.fromkeys(texts) if text not in remembered]
        fresh = self._read_afresh(unread) if unread else {}
        readings, words, known = [], 0, 0
        for text in texts:
            if (reading := fresh.get(text)) is None:
                reading = remembered[text]
            elif len(text) <= _LONGEST_CACHED_TEXT:
                remembered[text] = reading
            readings.append(reading)
            words += reading.words
            known += reading.known_words
        self.words_read += words
        self.words_known += known
        return readings

    def _read_afresh(self, texts: list[str]) -> dict[str, Reading]:
        tokens, known, spaced = zip(*map(self._cut, texts), strict=True)
        lengths, readings = list(map(len, tokens)), {}
        for members in _similar_lengths(lengths):
            if lengths[members[0]] > _MOST_WORDS_A_CALL and self._split:
                readings[texts[members[0]]] = self._read_in_halves(texts[members[0]])
                continue
            padded = _padded([tokens[member] for member in members], 0)
            found, first_tokens = self._words({"tokens": padded, "split": self._split})
            vectors, size, firsts = found.tobytes(), found.strides[0], [*first_tokens.tolist(), 0]
            start = 0
            for member in members:
                stop, text = firsts.index(0, start + 1), texts[member]
                readings[text] = Reading(
                    vectors[start * size : stop * size],
                    spans(text, firsts[start + 1 : stop], spaced[member]),
                    lengths[member],
                    known[member],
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
        for run in runs:  # before any moves, as an interim may share its state with later finals
            run.hidden = run.state.hidden or self.fresh_state
        for members in _similar_lengths([run.acts for run in runs]):
            self._follow_together([runs[member] for member in members], outputs)

    def _follow_together(self, runs: list[Run], outputs: Outputs) -> None:
        vectors, states, order = [], [], []
        all_spans, first_row, count = outputs.spans, len(outputs.spans), 0
        kinds = [turns.CONTINUES] * (len(runs) * runs[0].acts)
        for run in runs:
            order.append(range(count, count + run.acts))
            states.append(run.hidden)
            for step in run.steps:
                reading, step.row, kinds[count] = step.reading, first_row + count, step.turn
                vectors.append(reading.vectors)
                all_spans += reading.spans
                count += len(reading.spans)
        inputs: dict[str, Array] = {
            "acts": _matrix(vectors, count),
            "turns": np.array(kinds[:count], np.int64),
            "order": _padded(order, -1),
            "split": self._split,
            "state": _matrix(states, len(runs)),
        }
        probabilities, state, *decisions = self._context(inputs)
        outputs.probabilities.append(probabilities)
        outputs.decisions += decisions
        joined, size, start = state.tobytes(), len(self.fresh_state), 0
        for run in runs:
            if run.moves_state:
                run.state.hidden = joined[start : start + size]
            start += size


def _similar_lengths(lengths: list[int]) -> Iterator[list[int]]:
    """Group the indices of sequences, longest first, so that little padding is computed."""
    if len(lengths) == 1:
        yield [0]
        return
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
    joined = b"".join(parts)
    return np.ndarray((rows, len(joined) // (4 * rows)), np.float32, joined)
