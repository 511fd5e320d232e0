"""Larger models that read ahead, and whose probabilities the streaming network learns from."""

import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from stream_tagger_training.checkpoint import resumable_epochs
from stream_tagger_training.corpora.corpus import Conversation, Corpus, bare
from stream_tagger_training.hardware import best_device, mixed_precision
from stream_tagger_training.progress import bar, report
from stream_tagger_training.recipe import Teacher

_PASSAGE_TOKENS = 160
_UTTERANCE_TOKENS = 64
_PASSAGES_A_STEP = 8
_LSTM_INPUTS = 160
_FRESH_LEARNING_RATE = 2e-3


class _Utterance(NamedTuple):
    tokens: list[int]
    side: int
    """Flips at each change of speaker."""
    act: int


class _Transformer(nn.Module):
    def __init__(self, encoder: str) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = AutoModel.from_pretrained(encoder, attention_probs_dropout_prob=0.0)
        self.model.get_input_embeddings().requires_grad_(False)
        self.width: int = self.model.config.hidden_size

    def forward(self, tokens: Tensor, sides: Tensor, real: Tensor) -> Tensor:
        states: Tensor = self.model(input_ids=tokens, token_type_ids=sides, attention_mask=real)[0]
        return states


class _Lstm(nn.Module):
    """It has only the encoder's word vectors, so it makes other mistakes than the transformer."""

    def __init__(self, encoder: str) -> None:
        super().__init__()
        transformer = _Transformer(encoder)
        self.width = transformer.width
        self.words = nn.Sequential(
            transformer.model.get_input_embeddings(),
            nn.LayerNorm(self.width),
            nn.Linear(self.width, _LSTM_INPUTS),
            nn.Dropout(0.15),
        )
        self.sides = nn.Embedding(2, _LSTM_INPUTS)
        self.lstm = nn.LSTM(_LSTM_INPUTS, self.width // 2, bidirectional=True, batch_first=True)
        self.mix = nn.Sequential(nn.Dropout(0.15), nn.Linear(self.width, self.width), nn.ReLU())

    def forward(self, tokens: Tensor, sides: Tensor, real: Tensor) -> Tensor:
        states: Tensor = self.mix(self.lstm(self.words(tokens) + 0.3 * self.sides(sides))[0])
        return states


class _Member(NamedTuple):
    """One teacher of the ensemble. `name` is that of its files in the run's folder."""

    name: str
    reader: type[_Transformer | _Lstm]
    epochs: int
    learning_rate: float


class _Network(nn.Module):
    """A reader inside passages of several utterances, then an LSTM both ways across them."""

    def __init__(self, reader: _Transformer | _Lstm, tags: int) -> None:
        super().__init__()
        self.reader = reader
        self.context = nn.LSTM(reader.width, 128, bidirectional=True)
        self.head = nn.Linear(reader.width + 256, tags)

    def forward(self, passages: list[list[_Utterance]]) -> Tensor:
        device = self.head.weight.device

        def padded(rows: list[list[int]]) -> Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(device)

        tokens = padded([[token for u in passage for token in u.tokens] for passage in passages])
        sides = padded([[u.side for u in passage for _ in u.tokens] for passage in passages])
        real = padded([[1 for u in passage for _ in u.tokens] for passage in passages]).bool()
        words = self.reader(tokens, sides, real)[real]
        lengths = torch.tensor([len(u.tokens) for p in passages for u in p], device=device)
        utterances = torch.segment_reduce(words.float(), "mean", lengths=lengths)
        logits: Tensor = self.head(torch.cat([utterances, self.context(utterances)[0]], -1))
        return logits.float()


def teach(corpus: Corpus, teacher: Teacher, seed: int, run: Path) -> npt.NDArray[np.float32]:
    """Give the teachers' mean probabilities for every training utterance, in the corpus's order.

    The first axis holds those for the text as transcribed, then those for bare text.
    """
    members = [_Member("teacher", _Transformer, teacher.epochs, teacher.learning_rate)]
    if teacher.lstm_epochs:
        members.append(_Member("lstm-teacher", _Lstm, teacher.lstm_epochs, _FRESH_LEARNING_RATE))
    results = []
    for member in members:
        result, unfinished = run / f"{member.name}.npy", run / f"{member.name}.part.npy"
        if not result.exists():
            np.save(unfinished, _fit_and_label(corpus, teacher.encoder, member, seed, run))
            unfinished.replace(result)
        results.append(np.load(result))
    probabilities: npt.NDArray[np.float32] = np.mean(results, axis=0)
    return probabilities


def _fit_and_label(corpus: Corpus, encoder: str, member: _Member, seed: int, run: Path) -> Tensor:
    torch.manual_seed(seed)
    device = best_device()
    network = _Network(member.reader(encoder), len(corpus.tags)).to(device)
    train, dev = (
        [_steps(corpus, corpus.splits[split], encoder, is_bare) for is_bare in (False, True)]
        for split in ("train", "dev")
    )
    # Half of the calls are bare in one epoch, and the other half in the next.
    halves = [[steps[: len(steps) // 2], steps[len(steps) // 2 :]] for steps in train]
    epochs = [halves[0][e % 2] + halves[1][1 - e % 2] for e in range(member.epochs)]
    heads = [*network.context.parameters(), *network.head.parameters()]
    optimiser = torch.optim.AdamW(
        [{"params": [*network.reader.parameters()]}, {"params": heads}], fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        [member.learning_rate, _FRESH_LEARNING_RATE],
        total_steps=sum(map(len, epochs)),
        pct_start=0.06,
        anneal_strategy="linear",
        cycle_momentum=False,
    )

    def acts(steps: list[list[list[_Utterance]]]) -> Tensor:
        return torch.tensor([u.act for step in steps for passage in step for u in passage])

    def predict(steps: list[list[list[_Utterance]]]) -> Tensor:
        network.eval()
        with torch.no_grad(), mixed_precision(device):
            return torch.cat([network(step).softmax(-1).cpu() for step in bar(steps, "labelling")])

    checkpoint = run / f"{member.name}.pt"
    for epoch in resumable_epochs(checkpoint, member.epochs, seed, [network, optimiser, schedule]):
        network.train()
        for step in bar(
            random.Random(seed + epoch).sample(epochs[epoch], len(epochs[epoch])), member.name
        ):
            with mixed_precision(device):
                loss = nn.functional.cross_entropy(network(step), acts([step]).to(device))
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        report(f"{member.name} epoch {epoch + 1}/{member.epochs}")
    transcript, bared = ((predict(s).argmax(-1) == acts(s)).float().mean() for s in dev)
    report(f"{member.name}: dev accuracy transcript {transcript:.2%}, bare {bared:.2%}")
    return torch.stack([predict(steps) for steps in train])


def _steps(
    corpus: Corpus, calls: list[Conversation], encoder: str, is_bare: bool
) -> list[list[list[_Utterance]]]:
    """Cut the calls, in order, into passages, and the passages into steps."""
    from transformers import AutoTokenizer

    tokeniser = AutoTokenizer.from_pretrained(encoder)
    acts = {tag.act: number for number, tag in enumerate(corpus.tags)}
    passages: list[list[_Utterance]] = []
    for call in calls:
        rows, side, room = call.utterances(), 0, 0
        encoded = tokeniser([bare(row.text) if is_bare else row.text for row in rows])["input_ids"]
        for number, (row, tokens) in enumerate(zip(rows, encoded, strict=True)):
            side ^= row.speaker != rows[number - 1].speaker
            tokens = tokens[1:]  # the closing separator is enough between utterances
            del tokens[_UTTERANCE_TOKENS - 8 : -8]
            if len(tokens) > room:
                passages.append([])
                room = _PASSAGE_TOKENS
            passages[-1].append(_Utterance(tokens, side, acts[row.act]))
            room -= len(tokens)
    return [passages[i : i + _PASSAGES_A_STEP] for i in range(0, len(passages), _PASSAGES_A_STEP)]
