"""What the streaming network is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from stream_tagger import turns
from stream_tagger.bundle import Tag
from stream_tagger.decisions import ANSWERS
from stream_tagger.text import MARKS
from stream_tagger_training.decisions import UNKNOWN, Decisions
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.streaming.network import (
    PREDICTED_WORDS,
    Batch,
    StreamingNetwork,
    Words,
    run_lengths,
)

_BOUNDARY_WEIGHT = 3.0
_NEXT_WEIGHT = 0.3
_ENDING_WEIGHT = 2.5
_COMPLETE = Decisions._fields.index("complete")


def partial_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Give each row's loss. Weight that a target leaves over may go to any tag that it allows."""
    logs = logits.log_softmax(-1)
    allowed = logs.masked_fill(targets == 0, -1e4).logsumexp(-1)
    return -(targets * logs).sum(-1) - (1 - targets.sum(-1)) * allowed


def decision_losses(logits: Tensor, wanted: Tensor) -> Tensor:
    """Give the loss of each event and decision; it is zero where the decision is unknown."""
    answer_logits, flag_logits = logits[:, : len(ANSWERS)], logits[:, len(ANSWERS) :]
    answers = functional.cross_entropy(
        answer_logits, wanted[:, 0], ignore_index=UNKNOWN, reduction="none"
    )
    flags = functional.binary_cross_entropy_with_logits(
        flag_logits, wanted[:, 1:].float(), wanted[:, 1:] != UNKNOWN, reduction="none"
    )
    return torch.cat([answers[:, None], flags], -1)


class Loss:
    def __init__(
        self, settings: Streaming, tags: list[Tag], first_known: int, device: torch.device
    ) -> None:
        def of_groups(*groups: str) -> Tensor:
            return torch.tensor([float(tag.group in groups) for tag in tags], device=device)

        self._settings = settings
        self._first_known = first_known
        self._refusal = of_groups("deny", "hold")
        self._backchannel = of_groups("backchannel")

    def __call__(self, network: StreamingNetwork, batch: Batch, own_boundaries: bool) -> Tensor:
        """With `own_boundaries`, the labeller learns to live with the boundaries it will get."""
        words = network.read_words(batch)
        opens_act = network.found_acts(batch, words) if own_boundaries else batch.opens_act
        acts = network.label_acts(batch, words, opens_act)
        loss = self._tags(acts.logits, batch, opens_act)

        follows = (batch.turn[opens_act] != turns.OPENS).roll(-1)
        coming = batch.targets[batch.utterance[opens_act]].roll(-1, 0)
        next_loss = partial_cross_entropy(acts.next_logits, coming)
        loss = loss + _NEXT_WEIGHT * (next_loss * follows).mean()

        boundary_loss = functional.binary_cross_entropy_with_logits(
            words.boundary_logits, batch.opens_act.float(), batch.split & ~batch.opens_event
        )
        loss = loss + _BOUNDARY_WEIGHT * boundary_loss

        if acts.decision_logits is not None:
            logits = acts.decision_logits[batch.opens_event[opens_act].roll(-1)]
            losses = decision_losses(logits, batch.decisions[batch.opens_event])
            loss = loss + self._settings.decision_weight * losses.sum() / len(acts.logits)
            loss = loss + _ENDING_WEIGHT * _endings(batch, words)
        if weight := self._settings.language_model_weight:
            loss = loss + weight * self._language_model(network, batch, words)
        return loss

    def _tags(self, logits: Tensor, batch: Batch, opens_act: Tensor) -> Tensor:
        """Give every reference act the same weight, shared among the segments that hold its words.

        By words, a short answer or false start would be outweighed by pieces of long statements.
        """
        opens_overlap = opens_act | batch.opens_act
        utterances = batch.utterance[opens_overlap]
        shares = run_lengths(opens_overlap) / batch.utterance.bincount()[utterances]
        found, targets = logits[opens_act.cumsum(0)[opens_overlap] - 1], batch.targets[utterances]
        losses = partial_cross_entropy(found, targets)
        if weight := self._settings.missed_refusal_weight:
            missed = -(1.001 - found.softmax(-1) @ self._backchannel).log()
            losses = losses + weight * missed * (targets @ self._refusal)
        return (shares * losses).sum() / len(logits)

    def _language_model(self, network: StreamingNetwork, batch: Batch, words: Words) -> Tensor:
        """Predict each word from those before it, among the commonest words."""
        ranks = (batch.tokens // len(MARKS) - self._first_known + 2).clamp(1, PREDICTED_WORDS - 1)
        following = ranks.masked_fill(batch.opens_event, 0).roll(-1)
        return functional.cross_entropy(network.neighbour_words(words.forwards), following)


def _endings(batch: Batch, words: Words) -> Tensor:
    """Tell each finished event from its prefixes, all of which together weigh as much as it does.

    A prefix that ends with an act might have been the whole turn, so it is left out. So is an
    event that only goes on with an act, because it does not start as turns do.
    """
    events = batch.opens_event.cumsum(0) - 1
    is_inside = ~batch.opens_act.roll(-1)
    is_end = batch.opens_event.roll(-1) & (batch.decisions[:, _COMPLETE] == 1)
    weights = is_end + is_inside / events.bincount(is_inside.float()).clamp(min=1)[events]
    weights = weights * (batch.utterance != batch.utterance.roll(1))[batch.opens_event][events]
    losses = functional.binary_cross_entropy_with_logits(
        words.ending_logits, is_end.float(), weights, reduction="sum"
    )
    return losses / weights.sum().clamp(min=1)
