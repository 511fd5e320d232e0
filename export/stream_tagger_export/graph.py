"""A small builder for ONNX graphs.

The graphs are written out rather than traced: tracing cannot express an LSTM with true sequence
lengths or a number of acts that depends on the data. The parity check holds them to the trained
model. Weights keep their torch names and layout, so training can start from a bundle; ONNX Runtime
rearranges them once, on loading.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from stream_tagger.graphs import Array
from stream_tagger.text import MARKS
from stream_tagger_training.run import Weights

FLOAT, INT32, INT64, BOOL = (
    TensorProto.FLOAT,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.BOOL,
)
Value = str | int | Sequence[int]
"""The name of a tensor, or an integer constant."""

MICROSOFT = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""
_OPSETS = {"": 18, "ai.onnx.ml": 3, MICROSOFT: 1}
_IR_VERSION = 8
# torch has the gates as input, forget, cell, output; ONNX as input, output, forget, cell.
ONNX_GATES = [0, 3, 1, 2]


class Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._initializers: dict[str, onnx.TensorProto] = {}

    def input(self, name: str, kind: int, shape: Sequence[str | int]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, kind: int, shape: Sequence[str | int], value: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def weight(self, name: str) -> str:
        self._initializers[name] = numpy_helper.from_array(self.weights[name], name)
        return name

    def constant(self, value: Array) -> str:
        name = f"array_{len(self._initializers)}"
        self._initializers[name] = numpy_helper.from_array(value, name)
        return name

    def __call__(self, op: str, *inputs: Value, **attributes: Any) -> str:
        return self.several(op, 1, *inputs, **attributes)[0]

    def several(self, op: str, outputs: int, *inputs: Value, **attributes: Any) -> list[str]:
        names = [f"{op}_{len(self._nodes)}_{number}" for number in range(outputs)]
        self._nodes.append(
            helper.make_node(op, list(map(self._named, inputs)), names, **attributes)
        )
        return names

    def _named(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{value}"
        self._initializers[name] = numpy_helper.from_array(np.array(value, np.int64), name)
        return name

    def linear(self, layer: str, inputs: str) -> str:
        return self(
            "Gemm", inputs, self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias"), transB=1
        )

    def word_table(self) -> str:
        return self("Cast", self.weight("word_vectors.weight"), to=FLOAT)

    def embed(self, tokens: str, words: str = "", marks: str = "") -> str:
        """Add each token's word and mark vectors, from the model's own tables by default."""
        words, marks = words or self.word_table(), marks or self.weight("mark_vectors.weight")
        of_words = self("Gather", words, self("Div", tokens, len(MARKS)))
        return self("Add", of_words, self("Gather", marks, self("Mod", tokens, len(MARKS))))

    def lengths(self, real: str) -> str:
        """Count the true flags down the time axis."""
        return self("ReduceSum", self("Cast", real, to=INT32), [0], keepdims=0)

    def places(self, real: str) -> str:
        """Give the (sequence, step) of each true flag, one sequence after another."""
        return self("Transpose", self("NonZero", self("Transpose", real)))

    def recurrent(self, layer: str, inputs: str, lengths: str, *state: str) -> list[str]:
        """Run a torch LSTM, or a logistic RNN, and give ONNX's outputs for it."""
        rows, width = self.weights[f"{layer}.weight_hh_l0"].shape
        suffixes = ["", "_reverse"] if f"{layer}.weight_hh_l0_reverse" in self.weights else [""]
        is_lstm = rows > width

        def stacked(name: str) -> str:
            directions = [
                self("Unsqueeze", self.weight(f"{layer}.{name}_l0{s}"), [0]) for s in suffixes
            ]
            both = self("Concat", *directions, axis=0)
            if not is_lstm:
                return both
            gates = self.several("Split", 4, both, axis=1, num_outputs=4)
            return self("Concat", *(gates[gate] for gate in ONNX_GATES), axis=1)

        from_input = stacked("weight_ih")
        if len(suffixes) > 1:  # the word layers have an input for training's separators
            from_input = self("Slice", from_input, [0], [-1], [2])
        biases = self("Concat", stacked("bias_ih"), stacked("bias_hh"), axis=1)
        arguments = inputs, from_input, stacked("weight_hh"), biases, lengths, *state
        if not is_lstm:
            return self.several("RNN", 1, *arguments, hidden_size=width, activations=["Sigmoid"])
        direction = "bidirectional" if len(suffixes) > 1 else "forward"
        return self.several(
            "LSTM", 3 if state else 1, *arguments, hidden_size=width, direction=direction
        )

    def serialise(self, name: str) -> bytes:
        initializers = list(self._initializers.values())
        graph = helper.make_graph(self._nodes, name, self._inputs, self._outputs, initializers)
        domains = sorted({node.domain for node in self._nodes})
        opsets = [helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        onnx.checker.check_model(model)
        serialised: bytes = model.SerializeToString()
        return serialised
