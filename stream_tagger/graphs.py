"""Loading one of a bundle's graphs into ONNX Runtime."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy.typing as npt

from stream_tagger.bundle import Bundle
from stream_tagger.errors import BundleError

# ONNX Runtime reports to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

Array = npt.NDArray[Any]


class LoadedGraph(NamedTuple):
    run: Callable[[dict[str, Array]], list[Array]]
    """Takes the inputs by name, and gives all the outputs."""
    output_shapes: dict[str, list[Any]]


def load_graph(bundle: Bundle, name: str) -> LoadedGraph:
    """Raises `BundleError` if ONNX Runtime refuses the graph."""
    options = onnxruntime.SessionOptions()
    # One worker for each core scales better than threads inside one call.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    # The arena would keep for good what one very long text needed.
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(
            bundle.files[name], options, ["CPUExecutionProvider"]
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise BundleError(f"{name} of model {bundle.id} cannot be loaded: {error}") from None
    shapes = {output.name: output.shape for output in session.get_outputs()}
    # The public `run` repeats in Python the checks that this makes, which shows on a lone event.
    run, outputs = session._sess.run, list(shapes)
    return LoadedGraph(lambda inputs: run(outputs, inputs, None), shapes)
