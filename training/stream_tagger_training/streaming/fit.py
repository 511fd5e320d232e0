"""Training the streaming network."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.checkpoint import resumable_epochs
from stream_tagger_training.corpora.corpus import Conversation, Corpus
from stream_tagger_training.hardware import best_device
from stream_tagger_training.progress import bar, report
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.streaming.dev import DevSet
from stream_tagger_training.streaming.loss import Loss
from stream_tagger_training.streaming.network import Batch, StreamingNetwork
from stream_tagger_training.streaming.teacher import teach
from stream_tagger_training.streaming.windows import Call, Window, WindowMaker, encode_calls


def fit(
    network: StreamingNetwork,
    settings: Streaming,
    vocabulary: Vocabulary,
    corpus: Corpus,
    service: list[Conversation],
    seed: int,
    run: Path,
) -> None:
    """Train `network` in place, and calibrate it on the dev split."""
    device = best_device()
    train = corpus.splits["train"]
    targets = corpus.targets(train + service)
    if settings.teacher:
        taught = teach(corpus, settings.teacher, seed, run)
        targets[: len(taught)] += settings.teacher.weight * (taught - targets[: len(taught)])
    loss = Loss(settings, corpus.tags, torch.from_numpy(targets).to(device), vocabulary.first_known)
    calls = encode_calls(train + service, vocabulary)
    maker = WindowMaker(settings, vocabulary, calls)
    dev = DevSet(corpus, vocabulary, maker, device)

    def steps_of(epoch: int) -> list[list[Window]]:
        rng = np.random.default_rng([seed, epoch])
        steps: list[list[Window]] = []
        while len(steps) * settings.epochs < max(settings.min_steps, 1):
            extra = rng.permutation(len(service))[: settings.service_dialogues] + len(train)
            shown = calls[: len(train)] + [calls[number] for number in extra]
            steps += _shuffled_steps(shown, maker, settings.windows_a_step, rng)
        return steps

    network.to(device)
    matrices = [weight for weight in network.parameters() if weight.ndim > 1]
    biases = [weight for weight in network.parameters() if weight.ndim == 1]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(
        groups,
        betas=(0.9, 0.99),
        weight_decay=settings.weight_decay,
        fused=True,
    )
    averaged_steps = max(settings.averaged_share * len(steps_of(0)) * settings.epochs / 2, 1)
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / averaged_steps))
    final = averaged.module
    assert isinstance(final, StreamingNetwork)

    for epoch in resumable_epochs(
        run / "network.pt", settings.epochs, seed, [network, optimiser, averaged]
    ):
        began = time.monotonic()
        network.train()
        steps = steps_of(epoch)
        for number, windows in enumerate(bar(steps, f"epoch {epoch + 1}")):
            progress = (epoch + (number + 1) / len(steps)) / settings.epochs
            for group in optimiser.param_groups:
                group["lr"] = settings.learning_rate * min(progress / 0.02, 1.05 - progress)
            own_boundaries = progress > 0.15 and number % 2 == 0
            value = loss(network, Batch.of(windows, device), own_boundaries)
            optimiser.zero_grad()
            torch.autograd.backward(value)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            averaged.update_parameters(network)
        report(
            f"epoch {epoch + 1}/{settings.epochs}: dev accuracy {dev.summary(final)}"
            f" ({time.monotonic() - began:.0f} s)"
        )
    network.load_state_dict(final.state_dict())
    dev.calibrate(network)
    network.cpu()
    network.offsets[1] = torch.tensor(
        [settings.question_bias * (t.group == "question") for t in corpus.tags]
    )


def _shuffled_steps(
    calls: list[Call], maker: WindowMaker, size: int, rng: np.random.Generator
) -> list[list[Window]]:
    windows = [window for call in calls for window in maker.windows(call, rng)]
    order = rng.permutation(len(windows))
    return [
        [windows[i] for i in order[first : first + size]] for first in range(0, len(order), size)
    ]
