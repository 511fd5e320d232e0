"""The inputs and outputs that the two graphs of every bundle have; see docs/bundles.md."""

from stream_tagger.decisions import COLUMNS
from stream_tagger_export.graph import BOOL, FLOAT, INT64, Graph
from stream_tagger_training.run import Weights


class WordsGraph(Graph):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.tokens = self.input("tokens", INT64, ["words", "texts"])
        self.split = self.input("split", BOOL, [])

    def finish(self, acts: str, first_tokens: str) -> bytes:
        self.output("acts", FLOAT, ["acts", "width"], acts)
        self.output("first_tokens", INT64, ["acts"], first_tokens)
        return self.serialise("words")


class ContextGraph(Graph):
    def __init__(self, weights: Weights, state_size: int) -> None:
        super().__init__(weights)
        self._state_size = state_size
        self.acts = self.input("acts", FLOAT, ["acts", "width"])
        self.turns = self.input("turns", INT64, ["acts"])
        self.order = self.input("order", INT64, ["steps", "runs"])
        self.split = self.input("split", BOOL, [])
        self.state = self.input("state", FLOAT, ["runs", state_size])
        self.real = self("GreaterOrEqual", self.order, 0)

    def finish(self, probabilities: str, next_state: str, decisions: str = "") -> bytes:
        self.output("probabilities", FLOAT, ["labelled", 2, "tags"], probabilities)
        self.output("next_state", FLOAT, ["runs", self._state_size], next_state)
        if decisions:
            self.output("decisions", FLOAT, ["labelled", len(COLUMNS)], decisions)
        return self.serialise("context")
