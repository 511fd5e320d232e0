"""The word level's largest products in 8-bit integers, which is faster than floats.

ONNX Runtime scales an LSTM's inputs and states by the least and the greatest value in the whole
call, so a label would depend on the rest of its batch. Each therefore gets two more columns, the
pins, that always hold the extremes.
"""

from typing import NamedTuple

import numpy as np

from stream_tagger.graphs import Array
from stream_tagger_export.graph import MICROSOFT, ONNX_GATES, Graph

_PINS = np.array([1, -1], np.float32)
_SATURATED = 30.0
_LARGEST_WEIGHT = 63
"""With a full 8 bits, sums of pairs would overflow on CPUs that lack the VNNI instructions."""
_STATE_SCALE, _STATE_ZERO = np.float32(1 / 127), np.uint8(128)


class _Rounded(NamedTuple):
    weights: Array
    """Transposed, so that the inputs run down the rows."""
    scales: Array


def _rounded(weights: Array) -> _Rounded:
    """Round the weights of each output on a scale of its own."""
    scales = np.maximum(np.abs(weights).max(-1, keepdims=True), 1e-8) / _LARGEST_WEIGHT
    integers = np.rint(weights / scales).astype(np.int8)
    return _Rounded(integers.swapaxes(-1, -2), scales[..., 0].astype(np.float32))


def pinned_vectors(g: Graph, tokens: str) -> str:
    """Look the tokens up, as `Graph.embed` does, and add the pins."""
    words, marks = (g.weights[f"{name}_vectors.weight"] for name in ("word", "mark"))
    extreme = float(np.abs(words).max()) + float(np.abs(marks).max())
    pins = np.tile(1.001 * extreme * _PINS, (len(marks), 1))
    return g.embed(
        tokens,
        g("Pad", g.word_table(), [0, 0, 0, len(_PINS)]),
        g("Concat", g.weight("mark_vectors.weight"), g.constant(pins), axis=1),
    )


def lstm(g: Graph, layer: str, vectors: str, lengths: str) -> str:
    """Run a bidirectional LSTM on `pinned_vectors`. Each direction's states end with two pins."""

    def by_gate(name: str) -> Array:
        names = [f"{layer}.{name}_l0{suffix}" for suffix in ("", "_reverse")]
        for stored in names:  # training starts from these
            g.weight(stored)
        both = np.stack([g.weights[stored] for stored in names])
        gates = both.reshape(2, 4, both.shape[1] // 4, -1)[:, ONNX_GATES]
        return np.pad(gates, [(0, 0), (0, 0), (0, len(_PINS)), (0, 0)])

    def matrix(gates: Array) -> _Rounded:
        rows = gates.reshape(2, -1, gates.shape[-1])
        return _rounded(np.pad(rows, [(0, 0), (0, 0), (0, len(_PINS))]))

    # The last input is for training's separators.
    from_input, from_state = matrix(by_gate("weight_ih")[..., :-1]), matrix(by_gate("weight_hh"))
    biases = (by_gate("bias_ih") + by_gate("bias_hh"))[..., 0]
    # With every gate wide open, a pin's cell grows as fast as any can.
    biases[:, :3, -len(_PINS) :] = _SATURATED
    biases[:, 3, -len(_PINS) :] = _SATURATED * _PINS
    zeros = g.constant(np.zeros(from_input.scales.shape, np.int8))
    return g(
        "DynamicQuantizeLSTM",
        vectors,
        g.constant(from_input.weights),
        g.constant(from_state.weights),
        g.constant(np.pad(biases.reshape(2, -1), [(0, 0), (0, biases[0].size)])),
        lengths,
        *("", "", ""),  # no first state and no peepholes
        *(g.constant(from_input.scales), zeros, g.constant(from_state.scales), zeros),
        domain=MICROSOFT,
        hidden_size=biases.shape[-1],
        direction="bidirectional",
    )


def product(g: Graph, layer: str, states: str, bias: str) -> str:
    """Apply a linear layer to an LSTM's states, which lie between -1 and 1."""
    g.weight(f"{layer}.weight")
    weights, scales = map(g.constant, _rounded(g.weights[f"{layer}.weight"]))
    scale, zero = g.constant(np.array(_STATE_SCALE)), g.constant(np.array(_STATE_ZERO))
    integers = g("QuantizeLinear", states, scale, zero)
    return g(
        "MatMulIntegerToFloat", integers, weights, scale, scales, zero, "", bias, domain=MICROSOFT
    )
