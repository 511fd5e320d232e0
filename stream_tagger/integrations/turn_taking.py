"""What both plug-ins decide: which of the caller's words reach the bot, and when."""

import asyncio
import functools
import inspect
import logging
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from stream_tagger.integrations.bot_speech import BotSpeech, Moment
from stream_tagger.labels import Label
from stream_tagger.tagger import Tagger

Result = TypeVar("Result")
"""The framework's own object for a recogniser's result."""
LabelHandler = Callable[[Label], object]

_PLAIN_YES = {"affirm", "backchannel", "courtesy", "fragment", "other"}
_LONGEST_TEXT = 4000
_FINAL_IS_DUE_SECONDS = 2.0
"""A recogniser may drop an interim's words without sending a final."""
_RESUMED_SECONDS = 4.0
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Where the labels' probabilities turn into decisions."""

    interrupts: float = 0.5
    """A final stops the bot from this `interrupts` up."""
    interrupts_interim: float = 0.9
    """The same for an interim. It is higher because the final will be judged too."""
    complete: float = 0.3
    """Below this `complete`, the bot waits longer for the rest of the caller's turn."""


class _EarlyAnswer(NamedTuple):
    text: str
    moment: Moment


@functools.cache
def _shared_tagger() -> Tagger:
    return Tagger()


class TurnTaking(Generic[Result]):
    """Follows one call.

    `deliver` gets an early answer once the bot has finished. `discard` gets a final that was only
    listening. Each takes the text, and the result that `hear` was given with it.
    """

    def __init__(
        self,
        *,
        deliver: Callable[[str, Result], None],
        discard: Callable[[str, Result], None],
        on_label: LabelHandler | None,
        tagger: Tagger | None,
        conversation_id: str | None,
        thresholds: Thresholds | None,
    ) -> None:
        self.conversation_id = conversation_id or f"call-{uuid.uuid4().hex}"
        self.thresholds = thresholds or Thresholds()
        self.last_label: Label | None = None
        """Of the latest words that went on to the bot."""
        self._deliver, self._discard, self._on_label = deliver, discard, on_label
        self._tagger = tagger or _shared_tagger()
        self._speech = BotSpeech()
        self._is_interrupted = False
        self._began: Moment | None = None
        """Where the bot was when the utterance that still lacks its final began."""
        self._last_interim_at = 0.0
        self._interim_went_on = False
        self._doubted: str | None = None
        self._early: list[_EarlyAnswer] = []
        self._fragment, self._fragment_at = "", 0.0
        """A broken-off final that did not stop the bot. Its rest may follow, and will need it."""
        self._latest_early: tuple[Label, Result]
        self._delivery: asyncio.TimerHandle | None = None
        self._handling: set[asyncio.Future[object]] = set()

    @property
    def bot_has_floor(self) -> bool:
        return self._speech.is_playing and not self._is_interrupted

    @property
    def complete(self) -> float:
        """The probability that the caller has finished; 1 for a model that does not say."""
        label = self.last_label
        return 1.0 if label is None or label.complete is None else label.complete

    def bot_text(self, text: str, reached: int = 0) -> None:
        """Note more of the bot's turn, and how many of these characters are already spoken."""
        self._speech.add(text, reached)

    def bot_cancelled(self) -> None:
        """Note that text which has not begun to play never will."""
        if self._speech.is_playing:
            self._is_interrupted = True
        else:
            self._tell_tagger(self._speech.take_heard())
            self._speech = BotSpeech()

    def bot_started(self) -> None:
        self._speech.start()
        self._is_interrupted = False

    def bot_stopped(self) -> None:
        speech = self._speech
        self._tell_tagger(speech.take_heard() if self._is_interrupted else speech.take_rest())
        # A yes is no answer to a question that the caller had not heard yet.
        self._early = [e for e in self._early if not self._asks(speech.after(e.moment))]
        self._speech, self._is_interrupted = BotSpeech(), False
        self._began = self._began and self._speech.now()
        self._deliver_early()

    def hear(self, text: str, final: bool, result: Result, has_floor: bool = False) -> str | None:
        """Label the caller's words, and give the text that goes on to the bot now, if any.

        With `has_floor`, the framework has already begun the caller's turn.
        """
        if not self._awaits_final():
            self._tell_tagger(self._speech.take_heard())
            self._began, self._interim_went_on, self._doubted = self._speech.now(), False, None
        began = self._began or self._speech.now()
        self._began, self._last_interim_at = None if final else began, time.monotonic()
        label = self._tagger.tag(
            text[-_LONGEST_TEXT:],
            conversation_id=self.conversation_id,
            speaker="caller",
            final=final,
        )
        if label is None:
            return text
        self._hand_over(label)

        if self.bot_has_floor and not (
            has_floor or self._interim_went_on or self._stops(label, text)
        ):
            if final and label.answer:
                self._early.append(_EarlyAnswer(text, began))
                self._latest_early = label, result
            elif final and label.group == "fragment":
                self._fragment, self._fragment_at = text, time.monotonic()
            elif final:
                self._discard(text, result)
            return None
        self._is_interrupted = self._speech.is_playing
        self._interim_went_on, self.last_label = not final, label
        if final:
            before = [early.text for early in self._early]
            if self._fragment and time.monotonic() - self._fragment_at < _RESUMED_SECONDS:
                before.append(self._fragment)
            text, self._early, self._fragment = " ".join([*before, text]), [], ""
        return text

    def end(self) -> None:
        if self._delivery:
            self._delivery.cancel()
        self._tagger.end(self.conversation_id)

    def _stops(self, label: Label, text: str) -> bool:
        previous, self._doubted = self._doubted, None
        groups = {segment.group for segment in label.segments}
        if label.answer and label.answer.value == "yes" and groups <= _PLAIN_YES:
            return False  # the caller should hear the end of what they agree to
        needed = self.thresholds.interrupts if label.final else self.thresholds.interrupts_interim
        if label.interrupts is not None and label.interrupts < needed:
            return False
        if label.final or label.complete is None or label.complete >= self.thresholds.complete:
            return True
        # "Oh okay I" may yet end in "see", so unfinished words need the next interim to agree.
        self._doubted = text
        return previous not in (None, text)

    def _awaits_final(self) -> bool:
        is_due = time.monotonic() - self._last_interim_at < _FINAL_IS_DUE_SECONDS
        return self._began is not None and is_due

    def _deliver_early(self) -> None:
        if self._delivery:
            self._delivery.cancel()
        if not self._early or self._speech.is_playing:
            return
        if self._awaits_final():  # the caller is saying more, and may be taking the answer back
            self._delivery = asyncio.get_running_loop().call_later(0.1, self._deliver_early)
            return
        text, self._early = " ".join(early.text for early in self._early), []
        self.last_label, result = self._latest_early
        self._deliver(text, result)

    def _asks(self, text: str) -> bool:
        if "?" in text:
            return True
        label = self._tagger.tag(
            text[-_LONGEST_TEXT:], conversation_id=self.conversation_id, speaker="bot", final=False
        )
        return label is not None and any(segment.group == "question" for segment in label.segments)

    def _tell_tagger(self, text: str) -> None:
        if text.strip():
            self._tagger.tag(
                text[-_LONGEST_TEXT:],
                conversation_id=self.conversation_id,
                speaker="bot",
                context_only=True,
            )

    def _hand_over(self, label: Label) -> None:
        try:
            outcome = self._on_label and self._on_label(label)
        except Exception:
            _log.exception("on_label failed")  # the call goes on
            return
        if inspect.isawaitable(outcome):
            task = asyncio.ensure_future(outcome)
            self._handling.add(task)
            task.add_done_callback(self._handling.discard)
