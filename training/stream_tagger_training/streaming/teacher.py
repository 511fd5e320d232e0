"""A fine-tuned text encoder that reads ahead, and whose probabilities the LSTM learns from."""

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


class _Utterance(NamedTuple):
    tokens: list[int]
    side: int
    """Flips at each change of speaker."""
    act: int


class _Network(nn.Module):
    """Attention inside passages of several utterances, then an LSTM both ways across them."""

    def __init__(self, encoder: str, tags: int) -> None:
        from transformers import AutoModel

        super().__init__()
        self.encoder = AutoModel.from_pretrained(encoder, attention_probs_dropout_prob=0.0)
        self.encoder.get_input_embeddings().requires_grad_(False)
        width = self.encoder.config.hidden_size
        self.context = nn.LSTM(width, 128, bidirectional=True)
        self.head = nn.Linear(width + 256, tags)

    def forward(self, passages: list[list[_Utterance]]) -> Tensor:
        device = self.head.weight.device

        def padded(rows: list[list[int]]) -> Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(device)

        tokens = padded([[token for u in passage for token in u.tokens] for passage in passages])
        sides = padded([[u.side for u in passage for _ in u.tokens] for passage in passages])
        real = padded([[1 for u in passage for _ in u.tokens] for passage in passages]).bool()
        words = self.encoder(input_ids=tokens, token_type_ids=sides, attention_mask=real)[0][real]
        lengths = torch.tensor([len(u.tokens) for p in passages for u in p], device=device)
        utterances = torch.segment_reduce(words.float(), "mean", lengths=lengths)
        logits: Tensor = self.head(torch.cat([utterances, self.context(utterances)[0]], -1))
        return logits.float()


def teach(corpus: Corpus, teacher: Teacher, seed: int, run: Path) -> npt.NDArray[np.float32]:
    """Give the teacher's probabilities for every training utterance, in the corpus's order.

    The first axis holds those for the text as transcribed, then those for bare text.
    """
    result = run / "teacher.npy"
    if not result.exists():
        np.save(run / "teacher.part.npy", _fit_and_label(corpus, teacher, seed, run))
        (run / "teacher.part.npy").replace(result)
    probabilities: npt.NDArray[np.float32] = np.load(result)
    return probabilities


def _fit_and_label(corpus: Corpus, teacher: Teacher, seed: int, run: Path) -> Tensor:
    torch.manual_seed(seed)
    device = best_device()
    network = _Network(teacher.encoder, len(corpus.tags)).to(device)
    train, dev = (
        [
            _steps(corpus, corpus.splits[split], teacher.encoder, is_bare)
            for is_bare in (False, True)
        ]
        for split in ("train", "dev")
    )
    # Half of the calls are bare in one epoch, and the other half in the next.
    halves = [[steps[: len(steps) // 2], steps[len(steps) // 2 :]] for steps in train]
    epochs = [halves[0][e % 2] + halves[1][1 - e % 2] for e in range(teacher.epochs)]
    heads = [*network.context.parameters(), *network.head.parameters()]
    optimiser = torch.optim.AdamW(
        [{"params": network.encoder.parameters()}, {"params": heads}], fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        [teacher.learning_rate, 2e-3],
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

    checkpoint = run / "teacher.pt"
    for epoch in resumable_epochs(checkpoint, teacher.epochs, seed, [network, optimiser, schedule]):
        network.train()
        for step in bar(
            random.Random(seed + epoch).sample(epochs[epoch], len(epochs[epoch])), "teacher"
        ):
            with mixed_precision(device):
                loss = nn.functional.cross_entropy(network(step), acts([step]).to(device))
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        report(f"teacher epoch {epoch + 1}/{teacher.epochs}")
    transcript, bared = ((predict(s).argmax(-1) == acts(s)).float().mean() for s in dev)
    report(f"teacher: dev accuracy transcript {transcript:.2%}, bare {bared:.2%}")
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
