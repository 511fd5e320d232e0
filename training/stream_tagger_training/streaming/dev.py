"""Watching and calibrating the network on held-out calls while it is still in torch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stream_tagger.decisions import ANSWERS, COLUMNS
from stream_tagger_training.calibration import fit_line, fit_temperature
from stream_tagger_training.decisions import UNKNOWN
from stream_tagger_training.streaming.network import Batch, StreamingNetwork
from stream_tagger_training.streaming.pieces import LABELLED, Call
from stream_tagger_training.streaming.windows import WindowMaker, reference_window

_WINDOWS_A_BATCH = 16
_CONTEXT_IN_COMPLETE = 0.3
"""The head's correction to the words' own ending logit overfits, so only a part of it is kept."""


class DevSet:
    """`calls` are the corpus's dev split; `service` calls are for the decisions."""

    def __init__(
        self, calls: list[Call], service: list[Call], maker: WindowMaker, device: torch.device
    ) -> None:
        rng = np.random.default_rng(0)
        spoken = [pieces for call in calls if (pieces := maker.spoken(call.utterances))]
        styles = {
            "transcript": [reference_window(call.utterances, punctuated=True) for call in calls],
            "bare": [reference_window(pieces, punctuated=False) for pieces in spoken],
            "split": [w for call in calls for w in maker.windows(call, rng) if w.split[0]],
            "service": [window for call in service for window in maker.windows(call, rng)],
        }
        self._batches = {
            style: [
                Batch.of(windows[first : first + _WINDOWS_A_BATCH], device)
                for first in range(0, len(windows), _WINDOWS_A_BATCH)
            ]
            for style, windows in styles.items()
            if windows
        }
        self._service = self._batches.pop("service", [])

    def summary(self, network: StreamingNetwork) -> str:
        found = {style: self._acts(network, style) for style in self._batches}
        if self._service:
            found["answer"] = self._decisions(network)[0]
        return ", ".join(
            f"{name} {(logits.argmax(-1) == wanted).float().mean():.2%}"
            for name, (logits, wanted) in found.items()
        )

    @torch.no_grad()
    def calibrate(self, network: StreamingNetwork) -> None:
        """Fit a temperature for whole acts and one for found acts, and scale each decision."""
        network.temperatures.fill_(1)
        fitted = [
            _temperature(*self._acts(network, *styles))
            for styles in (
                ["transcript", "bare"],
                ["split" if "split" in self._batches else "transcript"],
            )
        ]
        network.temperatures.copy_(torch.tensor(fitted))
        if network.decision_head and self._service:
            for weights in network.decision_head.parameters():
                weights[COLUMNS.index("complete")] *= _CONTEXT_IN_COMPLETE
            answers, *flags = self._decisions(network)
            lines = [(1 / _temperature(*answers), 0.0)] * len(ANSWERS)
            lines += [fit_line(*(part.cpu().numpy() for part in flag)) for flag in flags]
            slopes, shifts = torch.tensor(lines).to(network.temperatures).T
            network.decision_head.weight *= slopes[:, None]
            network.decision_head.bias.mul_(slopes).add_(shifts)
            network.ending_weights *= slopes

    @torch.no_grad()
    def _acts(self, network: StreamingNetwork, *styles: str) -> tuple[Tensor, Tensor]:
        """Give each found act's logits, and the tag that most of its words have."""
        network.eval()
        logits, acts = [], []
        for batch in (batch for style in styles for batch in self._batches.get(style, [])):
            words = network.read_words(batch)
            opens_act = network.found_acts(batch, words)
            votes = functional.embedding_bag(
                batch.utterance, batch.targets, opens_act.nonzero()[:, 0]
            )
            labelled = votes.sum(-1) > LABELLED
            logits.append(network.label_acts(batch, words, opens_act).logits[labelled])
            acts.append(votes.argmax(-1)[labelled])
        return torch.cat(logits), torch.cat(acts)

    @torch.no_grad()
    def _decisions(self, network: StreamingNetwork) -> list[tuple[Tensor, Tensor]]:
        """Give the logits and the right class of each decision, where that is known."""
        network.eval()
        found = []
        for batch in self._service:
            words = network.read_words(batch)
            opens_act = network.found_acts(batch, words)
            of_acts = network.label_acts(batch, words, opens_act).decision_logits
            assert of_acts is not None
            found.append(of_acts[batch.opens_event[opens_act].roll(-1)])
        logits = torch.cat(found)
        wanted = torch.cat([batch.decisions[batch.opens_event] for batch in self._service]).T
        flags = logits.T[len(ANSWERS) :]
        return [
            (of_decision[classes != UNKNOWN], classes[classes != UNKNOWN])
            for of_decision, classes in zip(
                [logits[:, : len(ANSWERS)], *flags], wanted, strict=True
            )
        ]


def _temperature(logits: Tensor, classes: Tensor) -> float:
    return fit_temperature(logits.cpu().numpy(), classes.cpu().numpy())
