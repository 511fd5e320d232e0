"""The streaming network in torch. `stream_tagger_export` writes the same sums as ONNX."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from stream_tagger import decisions, turns
from stream_tagger.text import MARKS
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.streaming.packing import PackedLSTM, lay_out
from stream_tagger_training.streaming.windows import Window
from stream_tagger_training.streaming.word_vectors import BorrowedVectors

PREDICTED_WORDS = 256
_BOUNDARY_WIDTH = 32
_ENDING_WIDTH = 48


class Batch(NamedTuple):
    """Windows end to end; the fields are those of `Window`."""

    tokens: Tensor
    utterance: Tensor
    turn: Tensor
    split: Tensor
    decisions: Tensor
    targets: Tensor

    @classmethod
    def of(cls, windows: list[Window], device: torch.device) -> "Batch":
        fields = {name: np.concatenate([getattr(w, name) for w in windows]) for name in cls._fields}
        targets = [len(window.targets) for window in windows]
        fields["utterance"] += (np.cumsum(targets) - targets).repeat(
            [len(w.tokens) for w in windows]
        )
        return cls(**{name: torch.from_numpy(field).to(device) for name, field in fields.items()})

    @property
    def opens_event(self) -> Tensor:
        return self.turn != turns.CONTINUES

    @property
    def opens_act(self) -> Tensor:
        return self.opens_event | (self.utterance != self.utterance.roll(1))


class Words(NamedTuple):
    states: Tensor
    forwards: Tensor
    """The first layer's states that have seen no later word."""
    ending_logits: Tensor
    """Whether the turn could end with this word, from the last layer's forward states."""
    boundary_logits: Tensor


class Acts(NamedTuple):
    """Each field has a row for each act."""

    logits: Tensor
    next_logits: Tensor
    decision_logits: Tensor | None
    """The decisions, if the event ended with this act."""


class StreamingNetwork(nn.Module):
    temperatures: Tensor
    offsets: Tensor
    ending_weights: Tensor

    def __init__(self, settings: Streaming, words: int, tags: int, decides: bool) -> None:
        super().__init__()
        size, both = settings.vectors.size, 2 * settings.word_width
        acts, context = settings.act_width, settings.context_width
        self.boundary_cut = math.log(
            settings.boundary_threshold / (1 - settings.boundary_threshold)
        )
        self.dropout_rate = settings.dropout
        self.word_vectors: nn.Embedding | BorrowedVectors = nn.Embedding(words, size)
        self.mark_vectors = nn.Embedding(len(MARKS), size)
        self.word_layers = nn.ModuleList(
            PackedLSTM(both if layer else size, settings.word_width, bidirectional=True)
            for layer in range(settings.word_layers)
        )
        self.boundary_hidden = nn.Linear(both, _BOUNDARY_WIDTH)
        self.boundary = nn.Linear(_BOUNDARY_WIDTH, 1)
        self.neighbour_words = nn.Linear(settings.word_width, PREDICTED_WORDS)
        self.ending_hidden = nn.Linear(settings.word_width, _ENDING_WIDTH)
        self.ending = nn.Linear(_ENDING_WIDTH, 1)
        self.act = nn.Linear(3 * both, acts)
        self.split_vectors = nn.Embedding(2, acts)
        self.turn_vectors = nn.Embedding(turns.TURN_KINDS, acts)
        self.context = nn.LSTM(acts, context)
        self.head_hidden = nn.Linear(acts + context, acts)
        self.head = nn.Linear(acts, tags)
        self.next_head = nn.Linear(acts, tags)
        self.decision_head = nn.Linear(acts, len(decisions.COLUMNS)) if decides else None
        for small in (self.mark_vectors, self.split_vectors, self.turn_vectors):
            nn.init.normal_(small.weight, std=0.3)
        is_complete = [column == "complete" for column in decisions.COLUMNS]
        self.register_buffer("ending_weights", torch.tensor([is_complete]).float())
        # Set after fitting. Each has a row for whole acts, and one for acts that the network finds.
        self.register_buffer("temperatures", torch.ones(2))
        self.register_buffer("offsets", torch.zeros(2, tags))

    def _dropout(self, values: Tensor) -> Tensor:
        return nn.functional.dropout(values, self.dropout_rate, self.training)

    def read_words(self, batch: Batch) -> Words:
        layout = lay_out(run_lengths(batch.opens_event).tolist(), batch.tokens.device)
        states = self._dropout(self.word_vectors(batch.tokens // len(MARKS)))
        states = states + self.mark_vectors(batch.tokens % len(MARKS))
        layers: list[Tensor] = []
        for layer in self.word_layers:
            states = layer(self._dropout(states) if layers else states, layout)
            layers.append(states)
        boundary_logits = self.boundary(self.boundary_hidden(states).relu())[:, 0]
        forwards = layers[0].chunk(2, -1)[0]
        endings = self.ending_hidden(self._dropout(states.chunk(2, -1)[0])).relu()
        ending_logits = self.ending(endings)[:, 0]
        return Words(states, forwards, ending_logits, boundary_logits)

    def found_acts(self, batch: Batch, words: Words) -> Tensor:
        """Flag the first token of each act, as the model would in service."""
        return batch.opens_event | (batch.split & (words.boundary_logits > self.boundary_cut))

    def label_acts(self, batch: Batch, words: Words, opens_act: Tensor) -> Acts:
        first, lengths = opens_act.nonzero()[:, 0], run_lengths(opens_act)
        ends = [words.states.index_select(0, end) for end in (first, first + lengths - 1)]
        pooled = torch.cat([segment_max(words.states, lengths), *ends], -1)
        split, turn = batch.split[first].long(), batch.turn[first]
        acts = (self.act(self._dropout(pooled)) + self.split_vectors(split)).tanh()
        acts = acts + self.turn_vectors(turn)

        window_lengths = run_lengths(turn == turns.OPENS)
        context = self.context(pad_sequence(list(acts.split(window_lengths.tolist()))))[0]
        real = torch.arange(len(context), device=acts.device) < window_lengths[:, None]
        both = torch.cat([acts, context.transpose(0, 1)[real]], -1)
        hidden = self.head_hidden(self._dropout(both)).relu()
        logits = self.head(hidden) / self.temperatures[split, None] + self.offsets[split]
        decision_logits = None
        if self.decision_head:
            # Every word teaches the endings, but only an event's last word teaches this head.
            endings = words.ending_logits[first + lengths - 1, None].detach()
            decision_logits = self.decision_head(hidden) + endings * self.ending_weights
        return Acts(logits, self.next_head(hidden), decision_logits)


def segment_max(states: Tensor, lengths: Tensor) -> Tensor:
    """Max-pool runs of rows. `embedding_bag` has by far the fastest kernel for it."""
    rows = torch.arange(len(states), device=states.device)
    return nn.functional.embedding_bag(rows, states, lengths.cumsum(0) - lengths, mode="max")


def run_lengths(opens: Tensor) -> Tensor:
    return opens.nonzero()[:, 0].diff(append=torch.tensor([len(opens)], device=opens.device))
