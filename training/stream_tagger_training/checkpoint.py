"""Saving a training loop after each epoch, so that it can go on after a stop."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import torch

from stream_tagger_training.progress import report


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state_dict: dict[str, Any], /) -> Any: ...


def resumable_epochs(path: Path, epochs: int, seed: int, parts: list[Stateful]) -> Iterator[int]:
    """Yield the epochs still to run, each seeded alone, so a resumed run equals a whole one."""
    done = 0
    if path.exists():
        saved = torch.load(path, map_location="cpu", weights_only=True)
        done = saved["epochs"]
        for part, state in zip(parts, saved["parts"], strict=True):
            part.load_state_dict(state)
        report(f"{path}: resuming after epoch {done}")
    for epoch in range(done, epochs):
        torch.manual_seed(seed * 10_000 + epoch)
        yield epoch
        unfinished = path.with_suffix(".part")
        torch.save({"epochs": epoch + 1, "parts": [p.state_dict() for p in parts]}, unfinished)
        unfinished.replace(path)
