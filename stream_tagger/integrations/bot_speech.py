"""The text of the bot's current turn, and how much of it the caller has heard."""

import re
import time
from typing import NamedTuple

_CHARACTERS_A_SECOND = 15
_SENTENCE_END = re.compile(r"[.?!]+[\"”’)]*(?=\s)|\Z")


class Moment(NamedTuple):
    """A point in the bot's turn."""

    seconds: float
    at_least: int
    at_most: int
    """The characters of the turn that had been reached then lie between these two."""


class BotSpeech:
    """Text often comes well ahead of its sound, so the place in it is estimated from the clock."""

    def __init__(self) -> None:
        self.text = ""
        self._reached = 0
        self._taken = 0
        self._began: float | None = None

    @property
    def is_playing(self) -> bool:
        return self._began is not None

    def add(self, text: str, reached: int) -> None:
        """Append text, of which `reached` characters are known to have been spoken."""
        if reached:
            self._reached = len(self.text) + reached
        self.text += text

    def start(self) -> None:
        self._began = self._began or time.monotonic()

    def now(self) -> Moment:
        seconds = time.monotonic() - self._began if self._began else 0
        return Moment(seconds, at_least=self._reached, at_most=len(self.text))

    def take_heard(self) -> str:
        """Give the sentences that have begun since the last call."""
        if not (self.is_playing or self._reached):
            return ""
        return self._take(self._sentence_end(self.now(), _CHARACTERS_A_SECOND))

    def take_rest(self) -> str:
        return self._take(len(self.text))

    def after(self, moment: Moment) -> str:
        """Give the sentences that began after `moment`. Call it when the turn has just finished."""
        return self.text[self._sentence_end(moment, len(self.text) / (self.now().seconds or 1)) :]

    def _take(self, end: int) -> str:
        taken, self._taken = self.text[self._taken : end], max(end, self._taken)
        return taken

    def _sentence_end(self, moment: Moment, characters_a_second: float) -> int:
        place = min(max(int(moment.seconds * characters_a_second), moment.at_least), moment.at_most)
        found = _SENTENCE_END.search(self.text, len(self.text[:place].rstrip()[:-1]))
        return found.end() if found else len(self.text)
