"""The engine against DistilBERT in ONNX Runtime, on one core: python -m benchmarks.distilbert

DistilBERT is not fine-tuned here, as only its speed counts. It is timed at full and 8-bit
precision, on texts that are sorted by length and already tokenised, which all favours it.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.measure import engine_rate
from benchmarks.traffic import calls
from stream_tagger.graphs import onnxruntime

NAME = "distilbert/distilbert-base-uncased"
INPUTS = ("input_ids", "attention_mask")


def export(folder: Path) -> dict[str, Path]:
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModelForSequenceClassification

    paths = {"float32": folder / "full.onnx", "int8": folder / "small.onnx"}
    model = AutoModelForSequenceClassification.from_pretrained(
        NAME, num_labels=42, attn_implementation="eager"
    )
    example = torch.ones(2, 8, dtype=torch.long)
    axes = {name: {0: "batch", 1: "tokens"} for name in INPUTS}
    torch.onnx.export(
        model.eval(),
        (example, example.tril()),
        paths["float32"],
        input_names=list(INPUTS),
        dynamic_axes=axes,
        dynamo=False,
    )
    quantize_dynamic(paths["float32"], paths["int8"])
    return paths


def distilbert_rate(path: Path, texts: list[str], size: int) -> float:
    from transformers import AutoTokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, tokeniser = (
        onnxruntime.InferenceSession(path, options),
        AutoTokenizer.from_pretrained(NAME),
    )
    texts = sorted(texts, key=lambda text: len(tokeniser.tokenize(text)))
    batches = [
        tokeniser(texts[i : i + size], padding=True, return_tensors="np")
        for i in range(0, len(texts), size)
    ]
    began = time.perf_counter()
    for batch in batches:
        session.run(None, {name: batch[name] for name in INPUTS})
    return len(texts) / (time.perf_counter() - began)


def main() -> None:
    events = calls(30_000)
    ours, size = max((engine_rate(events, batch=size), size) for size in (256, 1024, 4096))
    print(f"engine: {ours:,.0f} events/s in batches of {size}")
    texts = [event["text"] for event in events[:256]]
    with tempfile.TemporaryDirectory() as folder:
        for precision, path in export(Path(folder)).items():
            theirs, size = max((distilbert_rate(path, texts, size), size) for size in (1, 8, 32))
            print(
                f"DistilBERT, {precision}: {theirs:,.0f} events/s in batches of {size}; "
                f"the engine is {ours / theirs:.0f} times as fast"
            )


if __name__ == "__main__":
    main()
