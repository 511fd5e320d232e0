"""Running an LSTM over many short sequences with no padding.

Sequences are laid end to end in rows, with a separator between them. One extra input is large
at separators and closes the input and forget gates there, which clears the state in both
directions. This trains several times faster on a CPU than torch's packed sequences.
"""

from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn

from stream_tagger_training.hardware import mixed_precision

_ROW_LENGTH = 96
_SEPARATOR = 1e4


class Layout(NamedTuple):
    places: Tensor
    """Where each token lies in the flattened rows."""
    rows: int
    row_length: int


def lay_out(lengths: list[int], device: torch.device) -> Layout:
    # Few distinct shapes, because torch compiles a kernel for each.
    row_length = max(_ROW_LENGTH, 32 * (max(lengths) // 32 + 1))
    shifts, place, tokens = [], 0, 0
    for length in lengths:
        room = row_length - place % row_length
        if length >= room:
            place += room
        shifts.append(place - tokens)
        place += length + 1
        tokens += length
    places = torch.arange(tokens) + torch.tensor(shifts).repeat_interleave(torch.tensor(lengths))
    return Layout(places.to(device), -(-place // row_length), row_length)


class PackedLSTM(nn.Module):
    """One layer, from a row for each token to a row for each token."""

    def __init__(self, inputs: int, width: int, bidirectional: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs + 1, width, batch_first=True, bidirectional=bidirectional)
        with torch.no_grad():
            for name, weight in self.lstm.named_parameters():
                if name.startswith("weight_ih"):
                    # These get no gradient, because the gates that they close are saturated.
                    weight[:, -1] = 0
                    weight[: 2 * width, -1] = -1
                elif name.startswith("bias_ih"):
                    weight[width : 2 * width] = 1

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        rows = tokens.new_zeros(layout.rows * layout.row_length, tokens.shape[1] + 1)
        rows[:, -1] = _SEPARATOR
        rows = rows.index_copy(0, layout.places, nn.functional.pad(tokens, (0, 1)))
        with mixed_precision(rows.device) if self.training else nullcontext():
            states: Tensor = self.lstm(rows.view(layout.rows, layout.row_length, -1))[0]
        return states.flatten(0, 1).index_select(0, layout.places).float()
