"""The stacked LSTM over single utterances (Khanpour et al. 2016), and its plain RNN."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from stream_tagger.text import MARKS
from stream_tagger_training.checkpoint import resumable_epochs
from stream_tagger_training.corpora.corpus import Corpus, texts_of
from stream_tagger_training.hardware import best_device, mixed_precision
from stream_tagger_training.papers.utterance_model import Logits, finish
from stream_tagger_training.progress import bar, report
from stream_tagger_training.recipe import StackedLstm
from stream_tagger_training.run import Fitted
from stream_tagger_training.vectors import build_vocabulary, initial_vectors, words_of

_BATCHES_SORTED_TOGETHER = 16


class Network(nn.Module):
    def __init__(self, settings: StackedLstm, vectors: Tensor, tags: int) -> None:
        super().__init__()
        self._settings = settings
        size, width = vectors.shape[1], settings.width
        self.word_vectors = nn.Embedding(len(vectors), size, _weight=vectors)
        self.mark_vectors = nn.Embedding(
            len(MARKS), size, _weight=0.3 * torch.randn(len(MARKS), size)
        )
        cell = nn.LSTM if settings.cell == "lstm" else nn.RNN
        self.layers = nn.ModuleList(
            cell(width if n else size, width) for n in range(settings.layers)
        )
        self.head = nn.Linear(width, tags)
        for name, weight in self.layers.named_parameters():
            # With torch's default scale the signal dies out before the tenth layer.
            if "weight_ih" in name:
                nn.init.normal_(weight, std=2.5 / weight.shape[1] ** 0.5)

    def forward(self, utterances: list[list[int]]) -> Tensor:
        tokens = pad_sequence([torch.tensor(u) for u in utterances]).to(self.head.weight.device)
        states = self.word_vectors(tokens // len(MARKS)) + self.mark_vectors(tokens % len(MARKS))
        for number, layer in enumerate(self.layers):
            if number:  # never on the recurrent connections, after Zaremba et al. 2014
                states = nn.functional.dropout(states, self._settings.dropout, self.training)
            states = _logistic_rnn(layer, states) if isinstance(layer, nn.RNN) else layer(states)[0]
        real = (tokens > 0)[..., None]
        if self._settings.pooling == "last":
            pooled = states[real.sum(0)[:, 0] - 1, torch.arange(len(utterances))]
        elif self._settings.pooling == "mean":
            pooled = (states * real).sum(0) / real.sum(0)
        else:
            pooled = states.masked_fill(~real, -1).amax(0)
        logits: Tensor = self.head(pooled)
        return logits.float()


def _logistic_rnn(layer: nn.RNN, inputs: Tensor) -> Tensor:
    """Equation 1 of the paper; torch's own RNN has no logistic activation."""
    from_input, from_state, input_bias, state_bias = layer.parameters()
    states = [inputs.new_zeros(inputs.shape[1], layer.hidden_size)]
    for step in nn.functional.linear(inputs, from_input, input_bias + state_bias):
        states.append((step + states[-1] @ from_state.T).sigmoid())
    return torch.stack(states[1:])


class _Best:
    """The weights of the best epoch so far, for early stopping."""

    def __init__(self) -> None:
        self.kept: dict[str, Any] = {"accuracy": -1.0, "epoch": 0, "weights": {}}

    def state_dict(self) -> dict[str, Any]:
        return self.kept

    def load_state_dict(self, kept: dict[str, Any]) -> None:
        self.kept = kept


def train(settings: StackedLstm, corpus: Corpus, seed: int, run: Path) -> Fitted:
    calls, dev, device = corpus.splits["train"], corpus.splits["dev"], best_device()
    texts, acts = texts_of(calls), torch.from_numpy(corpus.act_numbers(calls))
    sentences = words_of(texts)
    vocabulary = build_vocabulary(sentences, min_count=2)
    vectors = initial_vectors(settings.vectors, vocabulary, sentences, seed)
    used = np.random.default_rng(seed).permutation(len(texts))[: settings.utterances]
    utterances, acts = [vocabulary.encode(texts[i]) for i in used], acts[used].to(device)

    torch.manual_seed(seed)
    network = Network(settings, torch.from_numpy(vectors), len(corpus.tags)).to(device)
    # AdamW's decay is the term of the paper's equation 10.
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.decay_rate, fused=True
    )

    @torch.no_grad()
    def logits(texts: list[str]) -> Logits:
        network.eval()
        encoded = [vocabulary.encode(text) for text in texts]
        result = np.empty((len(texts), len(corpus.tags)), np.float32)
        for batch in _batches(encoded, list(range(len(texts))), 256):
            result[batch] = network([encoded[i] for i in batch]).cpu().numpy()
        return result

    best = _Best()
    for epoch in resumable_epochs(
        run / "network.pt", settings.epochs, seed, [network, optimiser, best]
    ):
        if epoch - best.kept["epoch"] > settings.patience:
            break
        network.train()
        batches = _batches(
            utterances, torch.randperm(len(utterances)).tolist(), settings.batch_size
        )
        for number in bar(torch.randperm(len(batches)).tolist(), f"epoch {epoch + 1}"):
            batch = batches[number]
            with mixed_precision(device):
                loss = nn.functional.cross_entropy(
                    network([utterances[i] for i in batch]), acts[batch]
                )
            penalised = [*network.layers.parameters(), network.head.weight]
            optimiser.zero_grad()
            torch.autograd.backward(loss + settings.l2 * sum(w.square().sum() for w in penalised))
            nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
            optimiser.step()
        accuracy = float(np.mean(logits(texts_of(dev)).argmax(1) == corpus.act_numbers(dev)))
        report(f"epoch {epoch + 1}/{settings.epochs}: dev accuracy {accuracy:.2%}")
        if accuracy > best.kept["accuracy"]:
            weights = copy.deepcopy(network.state_dict())
            best.kept = {"accuracy": accuracy, "epoch": epoch, "weights": weights}
    network.load_state_dict(best.kept["weights"])
    arrays = {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}
    return finish(corpus, vocabulary.words, arrays, logits)


def _batches(utterances: list[list[int]], order: list[int], size: int) -> list[list[int]]:
    """Put utterances of like length together, to compute little padding."""
    pool = size * _BATCHES_SORTED_TOGETHER
    by_length = [
        index
        for first in range(0, len(order), pool)
        for index in sorted(order[first : first + pool], key=lambda i: len(utterances[i]))
    ]
    return [by_length[first : first + size] for first in range(0, len(order), size)]
