"""A worker that dies at a chosen step of a checkpoint, and whose steps can be put out of order.

It reads the step's name from the file that KILL_AFTER names. CHECKPOINT_ORDER replaces the order.
"""

import os
import signal
from pathlib import Path

from stream_tagger.cli import main
from stream_tagger.service.checkpoint import Checkpoint

STEPS = ("await_outputs", "store_states", "commit_offsets", "delete_states")


def _dying_after(name):
    step, trigger = getattr(Checkpoint, name), Path(os.environ["KILL_AFTER"])

    async def sabotaged(self):
        await step(self)
        has_states = any(changes.states for changes in self.changes)
        if has_states and trigger.exists() and trigger.read_text() == name:
            trigger.unlink()
            os.kill(os.getpid(), signal.SIGKILL)

    return sabotaged


async def _out_of_order(self):
    for name in os.environ["CHECKPOINT_ORDER"].split():
        await getattr(self, name)()


if __name__ == "__main__":
    for name in STEPS:
        setattr(Checkpoint, name, _dying_after(name))
    if os.environ.get("CHECKPOINT_ORDER"):
        Checkpoint.run = _out_of_order
    main()
