"""Word vectors that also cover words which the training data lacks."""

import torch
from torch import Tensor, nn

_OWN_VECTOR_DROPOUT = 0.05


class BorrowedVectors(nn.Module):
    """A learned projection of an encoder's fixed vectors, plus a vector of each word's own.

    Only the first words have one of their own. The rest, which training never sees, land near
    the words that the encoder finds similar. `table` flattens it all for export.
    """

    def __init__(self, own: Tensor, borrowed: Tensor) -> None:
        super().__init__()
        self.own = nn.Parameter(own)
        self.projection = nn.Linear(borrowed.shape[1], own.shape[1], bias=False)
        # Not a buffer, which weight averaging would copy at every step.
        self._borrowed = borrowed

    def forward(self, words: Tensor) -> Tensor:
        self._borrowed = self._borrowed.to(words.device)
        distinct, places = torch.unique(words, return_inverse=True)
        has_own = distinct < len(self.own)
        if self.training:
            # Words are in order of frequency. Rarer ones lose their own vector more often.
            chance = _OWN_VECTOR_DROPOUT + 0.4 * distinct / len(self.own)
            has_own &= (torch.rand_like(chance) > chance) | ~self._borrowed[distinct].any(-1)
        own = self.own.index_select(0, distinct * has_own) * has_own[:, None]
        vectors: Tensor = own + self.projection(self._borrowed[distinct])
        return vectors.index_select(0, places)

    def table(self) -> nn.Embedding:
        table = nn.Embedding(len(self._borrowed), self.own.shape[1])
        table.weight.data = self.eval()(torch.arange(len(self._borrowed))).detach()
        return table
