"""Training the streaming network."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from stream_tagger_training.checkpoint import resumable_epochs
from stream_tagger_training.hardware import best_device
from stream_tagger_training.progress import bar, report
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.streaming.network import Batch, StreamingNetwork
from stream_tagger_training.streaming.windows import Window

CHECKPOINT = "network.pt"


def fit(
    network: StreamingNetwork,
    settings: Streaming,
    *,
    windows: Callable[[np.random.Generator], list[Window]],
    loss: Callable[[StreamingNetwork, Batch, bool], Tensor],
    summary: Callable[[StreamingNetwork], str],
    seed: int,
    run: Path,
) -> None:
    """Train `network` in place, going on from the checkpoint in `run` if there is one.

    `windows` makes one epoch's examples. `loss` is told whether to use the boundaries that the
    network finds. `summary` describes the averaged weights after each epoch.
    """

    def steps_of(epoch: int) -> list[list[Window]]:
        rng, size = np.random.default_rng([seed, epoch]), settings.windows_a_step
        steps: list[list[Window]] = []
        while len(steps) * settings.epochs < max(settings.min_steps, 1):
            made = windows(rng)
            shuffled = [made[number] for number in rng.permutation(len(made))]
            steps += [shuffled[first : first + size] for first in range(0, len(made), size)]
        return steps

    device = best_device()
    network.to(device)
    matrices = [weight for weight in network.parameters() if weight.ndim > 1]
    biases = [weight for weight in network.parameters() if weight.ndim == 1]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(
        groups, betas=(0.9, 0.99), weight_decay=settings.weight_decay, fused=True
    )
    steps = steps_of(0)
    averaged_steps = max(settings.averaged_share * len(steps) * settings.epochs / 2, 1)
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / averaged_steps))
    final = averaged.module
    assert isinstance(final, StreamingNetwork)

    for epoch in resumable_epochs(
        run / CHECKPOINT, settings.epochs, seed, [network, optimiser, averaged]
    ):
        began = time.monotonic()
        network.train()
        steps = steps_of(epoch) if epoch else steps
        for number, step in enumerate(bar(steps, f"epoch {epoch + 1}")):
            progress = (epoch + (number + 1) / len(steps)) / settings.epochs
            for group in optimiser.param_groups:
                group["lr"] = settings.learning_rate * min(progress / 0.02, 1.05 - progress)
            value = loss(network, Batch.of(step, device), progress > 0.15 and number % 2 == 0)
            optimiser.zero_grad()
            torch.autograd.backward(value)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            averaged.update_parameters(network)
        seconds = time.monotonic() - began
        report(f"epoch {epoch + 1}/{settings.epochs}: {summary(final)} ({seconds:.0f} s)")
    network.load_state_dict(final.state_dict())
