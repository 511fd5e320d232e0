"""Correcting a model on a few rows, while it rehearses all else against its own old outputs."""

import random
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stream_tagger.bundle import read_bundle
from stream_tagger.decisions import ANSWERS
from stream_tagger_training.corpora.corpus import Corpus, texts_of
from stream_tagger_training.decisions import UNKNOWN, Decisions
from stream_tagger_training.hardware import best_device
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.run import Fitted
from stream_tagger_training.streaming.fit import CHECKPOINT, fit
from stream_tagger_training.streaming.loss import decision_losses, partial_cross_entropy
from stream_tagger_training.streaming.network import Batch, StreamingNetwork
from stream_tagger_training.streaming.pieces import LABELLED, CallEncoder
from stream_tagger_training.streaming.rehearsal import Rehearsal
from stream_tagger_training.streaming.start import inherit
from stream_tagger_training.streaming.training import finished
from stream_tagger_training.streaming.windows import Window, WindowMaker
from stream_tagger_training.vectors import words_of

_REHEARSAL_WEIGHT = 3.0
_DECISION_WEIGHT = 6.0
_BOUNDARY_WEIGHT = 3.0
_NEXT_WEIGHT = 0.3


def correct(settings: Streaming, table: Corpus, seed: int, run: Path) -> Fitted:
    """Fit the model of `start_from` to a table that `corrections.as_corrections` has read."""
    torch.manual_seed(seed)
    origin = read_bundle(settings.start_from)
    words = [word for text in words_of(texts_of(table.splits["train"])) for word in text]
    network, vocabulary = inherit(settings, origin, words, table.tags, decides=None)
    encoder = CallEncoder(vocabulary, table.tags)
    rehearsal = Rehearsal(table, settings.start_from)
    sample = encoder.encode(rehearsal.calls(settings.rehearsed_calls, random.Random(seed)))
    maker = WindowMaker(settings, vocabulary, sample)

    def windows(rng: np.random.Generator) -> list[Window]:
        calls = rehearsal.calls(settings.rehearsed_calls, random.Random(int(rng.integers(2**31))))
        return [window for call in encoder.encode(calls) for window in maker.windows(call, rng)]

    loss = _Loss(deepcopy(network).to(best_device()).eval(), len(origin.metadata.tags))
    fit(network, settings, windows=windows, loss=loss, summary=lambda _: "done", seed=seed, run=run)
    # The next correction into the same folder has another table, and starts afresh.
    (run / CHECKPOINT).unlink()
    return finished(network, vocabulary)


class _Loss:
    """Labelled acts are pulled to their labels, and all others to what `before` makes of them."""

    def __init__(self, before: StreamingNetwork, old_tags: int) -> None:
        self._before = before.requires_grad_(False)
        self._old_tags = old_tags

    def __call__(self, network: StreamingNetwork, batch: Batch, _: bool) -> Tensor:
        labelled = (batch.targets.sum(-1) > LABELLED)[batch.utterance]
        old_words = self._before.read_words(batch)
        bounded = labelled | labelled.roll(1)
        opens_act = batch.opens_act.where(bounded, self._before.found_acts(batch, old_words))
        old = self._before.label_acts(batch, old_words, opens_act)
        words = network.read_words(batch)
        new = network.label_acts(batch, words, opens_act)

        is_taught = labelled[opens_act]
        taught = batch.targets[batch.utterance[opens_act]]
        weights = torch.where(is_taught, 1, _REHEARSAL_WEIGHT) * taught.any(-1)
        targets = taught.where(is_taught[:, None], self._probabilities(old.logits))
        losses = partial_cross_entropy(new.logits, targets) + _NEXT_WEIGHT * partial_cross_entropy(
            new.next_logits, self._probabilities(old.next_logits)
        )
        loss = (weights * losses).mean()

        boundaries = batch.opens_act.float().where(bounded, old_words.boundary_logits.sigmoid())
        loss = loss + _BOUNDARY_WEIGHT * functional.binary_cross_entropy_with_logits(
            words.boundary_logits, boundaries, ~batch.opens_event
        )
        if new.decision_logits is None or old.decision_logits is None:
            return loss
        ends_event = batch.opens_event[opens_act].roll(-1)
        logits, old_logits = new.decision_logits[ends_event], old.decision_logits[ends_event]
        wanted = batch.decisions[batch.opens_event].where(is_taught[ends_event, None], UNKNOWN)
        # A table says nothing of whether a turn was finished.
        wanted[:, Decisions._fields.index("complete")] = UNKNOWN
        kept = _DECISION_WEIGHT * _drift(logits, old_logits) * (wanted == UNKNOWN)
        return loss + (decision_losses(logits, wanted) + kept).sum() / len(weights)

    def _probabilities(self, old_logits: Tensor) -> Tensor:
        """The old model gives none to an act that the table adds."""
        new_tags = old_logits.shape[1] - self._old_tags
        return functional.pad(old_logits[:, : self._old_tags].softmax(-1), (0, new_tags))


def _drift(logits: Tensor, old_logits: Tensor) -> Tensor:
    """Give the cross-entropy of each event's decisions against the old ones."""
    (answers, flags), (old_answers, old_flags) = (
        each.tensor_split([len(ANSWERS)], -1) for each in (logits, old_logits)
    )
    of_answers = functional.cross_entropy(answers, old_answers.softmax(-1), reduction="none")
    of_flags = functional.binary_cross_entropy_with_logits(
        flags, old_flags.sigmoid(), reduction="none"
    )
    return torch.cat([of_answers[:, None], of_flags], -1)
