"""Progress on standard error: bars on a terminal, and a line for each finished step anywhere."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def report(line: str) -> None:
    console.print(line)


def bar(steps: Sequence[T], description: str) -> Iterable[T]:
    return track(
        steps, description, console=console, transient=True, disable=not console.is_terminal
    )
