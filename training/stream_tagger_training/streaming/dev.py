"""Watching and calibrating the network on the dev split while it is still in torch."""

import numpy as np
import torch
from torch import Tensor

from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.calibration import fit_temperature
from stream_tagger_training.corpora.corpus import Corpus
from stream_tagger_training.streaming.loss import act_targets
from stream_tagger_training.streaming.network import Batch, StreamingNetwork
from stream_tagger_training.streaming.windows import WindowMaker, encode_calls, reference_window

_WINDOWS_A_BATCH = 16


class DevSet:
    def __init__(
        self, corpus: Corpus, vocabulary: Vocabulary, maker: WindowMaker, device: torch.device
    ) -> None:
        calls = encode_calls(corpus.splits["dev"], vocabulary)
        rng = np.random.default_rng(0)
        spoken = [pieces for call in calls if (pieces := maker.spoken(call.utterances))]
        styles = {
            "transcript": [reference_window(call.utterances, punctuated=True) for call in calls],
            "bare": [reference_window(pieces, punctuated=False) for pieces in spoken],
            "split": [w for call in calls for w in maker.windows(call, rng) if w.split[0]],
        }
        self._targets = torch.from_numpy(corpus.targets(corpus.splits["dev"])).to(device)
        self._batches = {
            style: [
                Batch.of(windows[first : first + _WINDOWS_A_BATCH], device)
                for first in range(0, len(windows), _WINDOWS_A_BATCH)
            ]
            for style, windows in styles.items()
            if windows
        }

    def summary(self, network: StreamingNetwork) -> str:
        def accuracy(logits: Tensor, acts: Tensor) -> float:
            return (logits.argmax(-1) == acts).float().mean().item()

        return ", ".join(f"{s} {accuracy(*self._predict(network, s)):.2%}" for s in self._batches)

    def calibrate(self, network: StreamingNetwork) -> None:
        """Fit one temperature for whole acts and one for acts that the network finds itself."""
        network.temperatures.fill_(1)
        fitted = [
            fit_temperature(*(part.cpu().numpy() for part in self._predict(network, *styles)))
            for styles in (
                ["transcript", "bare"],
                ["split" if "split" in self._batches else "transcript"],
            )
        ]
        network.temperatures.copy_(torch.tensor(fitted))

    @torch.no_grad()
    def _predict(self, network: StreamingNetwork, *styles: str) -> tuple[Tensor, Tensor]:
        network.eval()
        logits, acts = [], []
        for batch in (batch for style in styles for batch in self._batches.get(style, [])):
            words = network.read_words(batch)
            opens_act = network.found_acts(batch, words)
            logits.append(network.label_acts(batch, words, opens_act)[0])
            acts.append(act_targets(self._targets, batch, opens_act).argmax(-1))
        return torch.cat(logits), torch.cat(acts)
