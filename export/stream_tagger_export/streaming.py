"""The streaming network as ONNX; it mirrors `StreamingNetwork`.

For a lone event each node costs about as much as its sums, so the graphs have as few as they can.
Nodes that work on weights alone cost nothing: ONNX Runtime folds them on loading.
"""

from stream_tagger.decisions import ANSWERS, COLUMNS
from stream_tagger_export import integers
from stream_tagger_export.graph import FLOAT, INT64, Graph
from stream_tagger_export.interface import ContextGraph, WordsGraph
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.run import Weights

_DECIDES = "decision_head.weight"
_NEVER = 2**30


def words_graph(settings: Streaming, weights: Weights) -> bytes:
    g = WordsGraph(weights)
    real = g("Greater", g.tokens, 0)
    states = _word_states(g, settings, g.lengths(real))
    places = g.places(real)
    states = g("Flatten", g("GatherND", g("Transpose", states, perm=[2, 0, 1, 3]), places))

    token_numbers = g("Gather", places, [1], axis=1)
    logits = g.linear("boundary", g("Relu", g.linear("boundary_hidden", states)))
    cut = g("Where", g.split, g.weight("boundary_cut"), g("Cast", _NEVER, to=FLOAT))
    opens_act = g("Or", g("Equal", token_numbers, 0), g("Greater", logits, cut))
    first = g("Gather", g("NonZero", opens_act), 0)
    # Each act ends before the next one starts, and the last one at the index -1.
    last = g("Slice", g("Pad", g("Sub", first, 1), [0, 1], -1), [1], [_NEVER])

    at_first, at_last = g("Gather", states, first), g("Gather", states, last)
    owners = g("Sub", g("CumSum", g("Cast", opens_act, to=INT64), 0), 1)
    pooled = g("ScatterND", at_first, owners, states, reduction="max")
    bias = _by_mode(g, g.split, g("Add", g.weight("split_vectors.weight"), g.weight("act.bias")))
    features = g("Concat", pooled, at_first, at_last, axis=1)
    if settings.integer_weights:
        acts = g("Tanh", integers.product(g, "act", features, bias))
    else:
        acts = g("Tanh", g("Gemm", features, g.weight("act.weight"), bias, transB=1))
    if _DECIDES in weights:  # each act's ending logit rides along as one more column
        of_forwards = g("Pad", g.weight("ending_hidden.weight"), [0, 0, 0, settings.word_width])
        hidden = g("Gemm", at_last, of_forwards, g.weight("ending_hidden.bias"), transB=1)
        acts = g("Concat", acts, g.linear("ending", g("Relu", hidden)), axis=1)
    return g.finish(acts, g("Gather", g("Reshape", token_numbers, [-1]), first))


def _word_states(g: WordsGraph, settings: Streaming, lengths: str) -> str:
    """Give the last word layer's states, as time × direction × texts × width."""
    first, *later = (f"word_layers.{number}.lstm" for number in range(settings.word_layers))
    if settings.integer_weights:
        pinned = integers.lstm(g, first, integers.pinned_vectors(g, g.tokens), lengths)
        states = g("Slice", pinned, [0], [settings.word_width], [3])
    else:
        states = g.recurrent(first, g.embed(g.tokens), lengths)[0]
    for layer in later:
        joined = g("Reshape", g("Transpose", states, perm=[0, 2, 1, 3]), [0, 0, -1])
        states = g.recurrent(layer, joined, lengths)[0]
    return states


def context_graph(settings: Streaming, weights: Weights) -> bytes:
    g = ContextGraph(weights, 2 * settings.context_width)
    acts = g.acts
    if _DECIDES in weights:
        acts, endings = g.several("Split", 2, acts, [settings.act_width, 1], axis=1)
    acts = g("Add", acts, g("Gather", g.weight("turn_vectors.weight"), g.turns))
    state = g.several("Split", 2, g("Unsqueeze", g.state, [0]), axis=2, num_outputs=2)
    steps = g("Gather", acts, g.order)
    context, *next_state = g.recurrent("context", steps, g.lengths(g.real), *state)
    by_run = g("Transpose", context, perm=[2, 0, 1, 3])
    # The engine gives the runs' acts one run after another, which is the order of these rows.
    context = g("Flatten", g("GatherND", by_run, g.places(g.real)))
    hidden = g("Relu", g.linear("head_hidden", g("Concat", acts, context, axis=1)))

    decisions = ""
    if _DECIDES in weights:
        logits = g("Gemm", endings, g.weight("ending_weights"), g.linear("decision_head", hidden))
        widths = [len(ANSWERS), len(COLUMNS) - len(ANSWERS)]
        answers, flags = g.several("Split", 2, logits, widths, axis=1)
        decisions = g("Concat", g("Softmax", answers), g("Sigmoid", flags), axis=1)
    state_after = g("Squeeze", g("Concat", *next_state, axis=2), [0])
    return g.finish(_tag_probabilities(g, hidden), state_after, decisions)


def _tag_probabilities(g: ContextGraph, hidden: str) -> str:
    """Work out the act's tag and the coming one in one product."""
    tags = len(g.weights["head.bias"])
    temperatures = g("Unsqueeze", g.weight("temperatures"), [1])
    # A row for each mode. The coming act has no temperature and no offsets.
    ones = g("Cast", g("Expand", 1, [2, tags]), to=FLOAT)
    divisors = g("Concat", g("Mul", ones, temperatures), ones, axis=1)
    offsets = g("Pad", g("Mul", g.weight("offsets"), temperatures), [0, 0, 0, tags])
    biases = g(
        "Add", offsets, g("Concat", g.weight("head.bias"), g.weight("next_head.bias"), axis=0)
    )
    heads = g("Concat", g.weight("head.weight"), g.weight("next_head.weight"), axis=0)
    logits = g("Gemm", hidden, heads, _by_mode(g, g.split, biases), transB=1)
    scaled = g("Div", logits, _by_mode(g, g.split, divisors))
    return g("Softmax", g("Reshape", scaled, [0, 2, tags]))


def _by_mode(g: Graph, split: str, rows: str) -> str:
    """Choose the first row for whole acts, or the second for acts that the network finds."""
    return g("Where", split, g("Gather", rows, 1), g("Gather", rows, 0))
