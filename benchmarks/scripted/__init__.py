"""Calls inside the real voice frameworks, with a scripted recogniser, language model and voice."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Step(NamedTuple):
    """What the voice detector or the recogniser reports, in seconds after the bot starts."""

    seconds: float
    kind: Literal["voice", "silence", "interim", "final"]
    text: str = ""


@dataclass
class Outcome:
    interrupted_at: float | None = None
    """When the bot's sound was cut off."""
    turns: list[str] = field(default_factory=list)
    """The caller's turns as the language model got them."""
    turn_times: list[float] = field(default_factory=list)


def said(text: str, at: float, word_seconds: float = 0.1, interims: bool = True) -> list[Step]:
    """Script one utterance: a voice, an interim after each word, then silence and the final."""
    words = text.split()
    end = at + word_seconds * (len(words) + 1)
    growing = [
        Step(at + word_seconds * count, "interim", " ".join(words[:count]))
        for count in range(1, len(words) + 1)
    ]
    return [Step(at, "voice"), *growing * interims, Step(end, "silence"), Step(end, "final", text)]


class Clock:
    """Seconds since the bot began to speak."""

    def __init__(self) -> None:
        self._began: asyncio.Future[float] = asyncio.get_running_loop().create_future()

    def start(self) -> None:
        if not self._began.done():
            self._began.set_result(asyncio.get_running_loop().time())

    def now(self) -> float:
        return asyncio.get_running_loop().time() - self._began.result()

    async def until(self, seconds: float) -> None:
        await self._began
        await asyncio.sleep(seconds - self.now())
