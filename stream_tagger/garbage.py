"""Garbage collection for a process whose work is labelling in batches."""

import gc


def calm_garbage_collector() -> None:
    """Call after start-up. Batches make no cycles, so rare collections that skip it are enough."""
    gc.freeze()
    gc.set_threshold(50_000)
