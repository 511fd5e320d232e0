"""Writing a finished run as a bundle."""

import hashlib
from pathlib import Path

import msgspec

from stream_tagger.bundle import (
    METADATA_FILE,
    VOCABULARY_FILE,
    Bundle,
    Metadata,
    acts_checksum,
    read_metadata,
)
from stream_tagger.model import CONTEXT_GRAPH, WORDS_GRAPH
from stream_tagger_export import papers, streaming
from stream_tagger_export.parity import check_parity, check_rounding
from stream_tagger_training.evaluation import Evaluation
from stream_tagger_training.recipe import NaiveBayes, StackedLstm, Streaming, TfIdf
from stream_tagger_training.run import Run, Weights, load_run


def export(run_folder: Path, out: Path) -> float:
    """Write the bundle only if it agrees with the trained model; give the largest difference."""
    run, weights = load_run(run_folder)
    settings = run.recipe.model
    if isinstance(settings, Streaming) and settings.integer_weights:
        in_floats = msgspec.structs.replace(settings, integer_weights=False)
        check_parity(_bundle(run, in_floats, weights), run.references)
        check = check_rounding
    else:
        check = check_parity
    bundle = _bundle(run, settings, weights)
    difference = check(bundle, run.references)
    out.mkdir(parents=True, exist_ok=True)
    for name, content in bundle.files.items():
        (out / name).write_bytes(content)
    _write_metadata(out, bundle.metadata)
    return difference


def _bundle(
    run: Run, settings: Streaming | StackedLstm | NaiveBayes | TfIdf, weights: Weights
) -> Bundle:
    match settings:
        case Streaming():
            words = streaming.words_graph(settings, weights)
            context = streaming.context_graph(settings, weights)
        case StackedLstm():
            words, context = (
                papers.stacked_lstm_graph(settings, weights),
                papers.context_graph(weights),
            )
        case _:
            words, context = papers.ngram_graph(settings, weights), papers.context_graph(weights)
    files = {
        WORDS_GRAPH: words,
        CONTEXT_GRAPH: context,
        VOCABULARY_FILE: msgspec.json.encode(run.words),
    }
    metadata = Metadata(
        name=run.recipe.name,
        corpus=run.corpus,
        licence=run.licence,
        tags=run.tags,
        recipe=msgspec.to_builtins(run.recipe),
        acts_sha256=acts_checksum(run.tags),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    return Bundle(metadata, files)


def record_scores(folder: Path, result: Evaluation) -> None:
    metadata = read_metadata(folder)
    metadata.scores = {
        f"{result.split_of(condition)} {condition}": round(scores.accuracy, 5)
        for condition, scores in result.scores.items()
    }
    _write_metadata(folder, metadata)


def _write_metadata(folder: Path, metadata: Metadata) -> None:
    (folder / METADATA_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(metadata)) + b"\n")
