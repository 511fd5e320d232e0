"""What the streaming network is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from stream_tagger import turns
from stream_tagger.bundle import Tag
from stream_tagger.text import MARKS
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.streaming.network import PREDICTED_WORDS, Batch, StreamingNetwork, Words

_BOUNDARY_WEIGHT = 3.0
_NEXT_WEIGHT = 0.3


def act_targets(targets: Tensor, batch: Batch, opens_act: Tensor) -> Tensor:
    """An act whose boundaries are off takes the mean target of its words."""
    return functional.embedding_bag(
        batch.utterance, targets, opens_act.nonzero()[:, 0], mode="mean"
    )


def _share_of_acts(targets: Tensor, batch: Batch, opens_act: Tensor) -> Tensor:
    """Give every reference act the same weight, shared among the segments that hold its words.

    By words, a short answer or false start would be outweighed by the pieces of long statements.
    """
    _, acts, lengths = torch.unique(batch.utterance, return_inverse=True, return_counts=True)
    return functional.embedding_bag(
        batch.utterance,
        targets,
        opens_act.nonzero()[:, 0],
        mode="sum",
        per_sample_weights=1 / lengths[acts],
    )


class Loss:
    def __init__(
        self, settings: Streaming, tags: list[Tag], targets: Tensor, first_known: int
    ) -> None:
        def of_groups(*groups: str) -> Tensor:
            return torch.tensor([float(tag.group in groups) for tag in tags], device=targets.device)

        self._settings = settings
        self._targets = targets
        self._first_known = first_known
        self._refusal = of_groups("deny", "hold")
        self._backchannel = of_groups("backchannel")

    def __call__(self, network: StreamingNetwork, batch: Batch, own_boundaries: bool) -> Tensor:
        """With `own_boundaries`, the labeller learns to live with the boundaries it will get."""
        words = network.read_words(batch)
        opens_act = network.found_acts(batch, words) if own_boundaries else batch.opens_act
        logits, next_logits = network.label_acts(batch, words, opens_act)
        targets = act_targets(self._targets, batch, opens_act)
        loss = functional.cross_entropy(logits, _share_of_acts(self._targets, batch, opens_act))

        follows = (batch.turn[opens_act] != turns.OPENS).roll(-1)
        next_loss = functional.cross_entropy(next_logits, targets.roll(-1, 0), reduction="none")
        loss = loss + _NEXT_WEIGHT * (next_loss * follows).mean()

        boundary_loss = functional.binary_cross_entropy_with_logits(
            words.boundary_logits, batch.opens_act.float(), batch.split & ~batch.opens_event
        )
        loss = loss + _BOUNDARY_WEIGHT * boundary_loss

        if weight := self._settings.missed_refusal_weight:
            missed = -(1.001 - logits.softmax(-1).mul(self._backchannel).sum(-1)).log()
            loss = loss + weight * (missed * targets.mul(self._refusal).sum(-1)).mean()
        if weight := self._settings.language_model_weight:
            loss = loss + weight * self._language_model(network, batch, words)
        return loss

    def _language_model(self, network: StreamingNetwork, batch: Batch, words: Words) -> Tensor:
        """Predict each word from those before it, among the commonest words."""
        forwards = words.first_layer.chunk(2, -1)[0]
        ranks = (batch.tokens // len(MARKS) - self._first_known + 2).clamp(1, PREDICTED_WORDS - 1)
        following = ranks.masked_fill(batch.opens_event, 0).roll(-1)
        return functional.cross_entropy(network.neighbour_words(forwards), following)
