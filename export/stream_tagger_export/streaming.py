"""The streaming network as ONNX; it mirrors `StreamingNetwork`."""

from stream_tagger.decisions import ANSWERS, COLUMNS
from stream_tagger_export.graph import INT64
from stream_tagger_export.interface import ContextGraph, WordsGraph
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.run import Weights

_TO_THE_END = [2**62]
_DECIDES = "decision_head.weight"


def words_graph(settings: Streaming, weights: Weights) -> bytes:
    g = WordsGraph(weights)
    real = g("Greater", g.tokens, 0)
    lengths, states = g.lengths(real), g.embed(g.tokens)
    for layer in range(settings.word_layers):
        if layer:
            states = g("Reshape", g("Transpose", states, perm=[0, 2, 1, 3]), [0, 0, -1])
        states = g.recurrent(f"word_layers.{layer}.lstm", states, lengths)[0]
    places = g.places(real)
    states = g("Flatten", g("GatherND", g("Transpose", states, perm=[2, 0, 1, 3]), places))

    token_numbers = g("Gather", places, 1, axis=1)
    logits = g("Squeeze", g.linear("boundary", g("Relu", g.linear("boundary_hidden", states))), [1])
    found = g("And", g.split, g("Greater", logits, g.weight("boundary_cut")))
    opens_act = g("Or", g("Equal", token_numbers, 0), found)
    first = g("Squeeze", g("NonZero", opens_act), [0])
    after = g("Concat", g("Slice", first, [1], _TO_THE_END), g("Shape", opens_act), axis=0)

    at_first, at_last = g("Gather", states, first), g("Gather", states, g("Sub", after, 1))
    owners = g("Unsqueeze", g("Sub", g("CumSum", g("Cast", opens_act, to=INT64), 0), 1), [1])
    pooled = g("ScatterND", at_first, owners, states, reduction="max")
    acts = g.linear("act", g("Concat", pooled, at_first, at_last, axis=1))
    mode = g("Gather", g.weight("split_vectors.weight"), g("Cast", g.split, to=INT64))
    acts = g("Tanh", g("Add", acts, mode))
    if _DECIDES in weights:  # each act's ending logit rides along as one more column
        forwards = g("Slice", at_last, [0], [settings.word_width], [1])
        endings = g.linear("ending", g("Relu", g.linear("ending_hidden", forwards)))
        acts = g("Concat", acts, endings, axis=1)
    return g.finish(acts, g("Gather", token_numbers, first))


def context_graph(settings: Streaming, weights: Weights) -> bytes:
    g = ContextGraph(weights, 2 * settings.context_width)
    turn_vectors = g("Gather", g.weight("turn_vectors.weight"), g("Gather", g.turns, g.order))
    acts = g.acts
    if _DECIDES in weights:
        acts, endings = g.several("Split", 2, acts, [settings.act_width, 1], axis=1)
    acts = g("Add", g("Gather", acts, g.order), turn_vectors)
    state = g.several("Split", 2, g("Unsqueeze", g.state, [0]), axis=2, num_outputs=2)
    context, *next_state = g.recurrent("context", acts, g.lengths(g.real), *state)
    both = g("Concat", acts, g("Squeeze", context, [1]), axis=2)
    both = g("GatherND", g("Transpose", both, perm=[1, 0, 2]), g.places(g.real))

    hidden = g("Relu", g.linear("head_hidden", both))
    mode = g("Cast", g.split, to=INT64)
    scaled = g("Div", g.linear("head", hidden), g("Gather", g.weight("temperatures"), mode))
    logits = g("Add", scaled, g("Gather", g.weight("offsets"), mode)), g.linear("next_head", hidden)
    probabilities = g("Softmax", g("Reshape", g("Concat", *logits, axis=1), [0, 2, -1]))
    decisions = ""
    if _DECIDES in weights:
        # The runs' acts come one after another, so `endings` is in the order of `hidden`.
        decided = g("Gemm", endings, g.weight("ending_weights"), g.linear("decision_head", hidden))
        widths = [len(ANSWERS), len(COLUMNS) - len(ANSWERS)]
        answers, flags = g.several("Split", 2, decided, widths, axis=1)
        decisions = g("Concat", g("Softmax", answers), g("Sigmoid", flags), axis=1)
    return g.finish(probabilities, g("Squeeze", g("Concat", *next_state, axis=2), [0]), decisions)
