"""The papers' models as ONNX. Their words graph gives each text one act, as logits."""

import numpy as np
from onnx import numpy_helper

from stream_tagger.text import MARKS
from stream_tagger_export.graph import FLOAT, INT64
from stream_tagger_export.interface import ContextGraph, WordsGraph
from stream_tagger_training.recipe import NaiveBayes, StackedLstm, TfIdf
from stream_tagger_training.run import Weights

_ZERO = numpy_helper.from_array(np.zeros(1, np.int64))


def stacked_lstm_graph(settings: StackedLstm, weights: Weights) -> bytes:
    g = WordsGraph(weights)
    real = g("Greater", g.tokens, 0)
    lengths, states = g.lengths(real), g.embed(g.tokens)
    for layer in range(settings.layers):
        states = g("Squeeze", g.recurrent(f"layers.{layer}", states, lengths)[0], [1])
    counts = g("Unsqueeze", g("Cast", lengths, to=INT64), [1])
    if settings.pooling == "last":
        by_text = g("Transpose", states, perm=[1, 0, 2])
        pooled = g("GatherND", by_text, g("Sub", counts, 1), batch_dims=1)
    elif settings.pooling == "mean":  # states past a text's end are zero
        pooled = g("Div", g("ReduceSum", states, [0], keepdims=0), g("Cast", counts, to=FLOAT))
    else:
        masked = g("Where", g("Unsqueeze", real, [2]), states, g("Cast", -1, to=FLOAT))
        pooled = g("ReduceMax", masked, [0], keepdims=0)
    return _finish(g, g.linear("head", pooled))


def ngram_graph(settings: NaiveBayes | TfIdf, weights: Weights) -> bytes:
    g = WordsGraph(weights)
    tokens = g("Unsqueeze", g("Transpose", g.tokens), [2])
    words = g("Gather", g.weight("word_terms"), g("Div", tokens, len(MARKS)))
    marks = g("Gather", g.weight("mark_terms"), g("Mod", tokens, len(MARKS)))
    terms = g("Pad", g("Flatten", g("Concat", words, marks, axis=2)), [0, 1, 0, 0])
    # Close the gaps that dropped terms leave; those all land in the first column.
    kept = g("Sign", terms)
    places = g("Mul", g("CumSum", kept, 1), kept)
    features = g(
        "TfIdfVectorizer",
        g("ScatterElements", g("Mul", terms, 0), places, terms, axis=1),
        mode="TF",
        min_gram_length=1,
        max_gram_length=settings.features.order,
        max_skip_count=0,
        pool_int64s=weights["pool"].tolist(),
        ngram_counts=weights["pool_starts"].tolist(),
        ngram_indexes=weights["pool_outputs"].tolist(),
    )
    if "idf" in weights:
        features = g("LpNormalization", g("Mul", features, g.weight("idf")))
    if "coefficients" in weights:
        return _finish(g, g("Gemm", features, g.weight("coefficients"), g.weight("intercepts")))
    trees = {
        name.removeprefix("forest."): array.tolist()
        for name, array in weights.items()
        if name.startswith("forest.")
    }
    votes = g(
        "TreeEnsembleRegressor",
        features,
        domain="ai.onnx.ml",
        n_targets=len(weights["act_bigrams"]),
        nodes_modes=["BRANCH_LEQ" if child else "LEAF" for child in trees["nodes_truenodeids"]],
        **trees,
    )
    return _finish(g, g("Log", g("Add", votes, g.weight("vote_floor"))))


def _finish(g: WordsGraph, logits: str) -> bytes:
    return g.finish(logits, g("ConstantOfShape", g("Shape", g.tokens, start=1), value=_ZERO))


def context_graph(weights: Weights) -> bytes:
    """There is no context, so a state of one number passes through untouched."""
    g = ContextGraph(weights, state_size=1)
    logits = g("Gather", g.acts, g("GatherND", g("Transpose", g.order), g.places(g.real)))
    now = g("Softmax", g("Div", logits, g.weight("temperature")))
    both = g("Concat", now, g("MatMul", now, g.weight("act_bigrams")), axis=1)
    return g.finish(g("Reshape", both, [0, 2, -1]), g.state)
