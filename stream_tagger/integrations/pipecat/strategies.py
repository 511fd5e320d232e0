"""When the caller's turn starts and stops."""

import asyncio
from typing import Any

from pipecat.frames.frames import (
    Frame,
    InterimTranscriptionFrame,
    TranscriptionFrame,
    VADUserStartedSpeakingFrame,
)
from pipecat.processors.frame_processor import FrameProcessorSetup
from pipecat.turns.user_start import BaseUserTurnStartStrategy
from pipecat.turns.user_stop import BaseUserTurnStopStrategy, UserTurnStoppedParams

from stream_tagger.integrations.turn_taking import TurnTaking

_SETTLE_SECONDS = 0.6
_PASSED_THROUGH = (
    "on_push_frame",
    "on_broadcast_frame",
    "on_user_turn_inference_triggered",
    "on_user_turn_speculation_cancelled",
)


class StartStrategy(BaseUserTurnStartStrategy):  # type: ignore[no-untyped-call]
    """Starts the turn on any words that were passed on, or on a voice while the bot is silent."""

    def __init__(self, turns: TurnTaking[Any]) -> None:
        super().__init__()
        self.is_open = False
        self._turns = turns

    async def handle_user_turn_started(self) -> None:
        self.is_open = True

    async def handle_user_turn_stopped(self) -> None:
        self.is_open = False

    async def process_frame(self, frame: Frame) -> None:
        has_words = isinstance(frame, TranscriptionFrame | InterimTranscriptionFrame) and bool(
            frame.text.strip()
        )
        has_voice = isinstance(frame, VADUserStartedSpeakingFrame)
        if has_words or (has_voice and not self._turns.bot_has_floor):
            await self.report_user_turn_started()


class WaitingStopStrategy(BaseUserTurnStopStrategy):
    """Delays another strategy's decision while the caller's words are not complete.

    It wraps that strategy, because one that stood beside it could not take a decision back.
    """

    def __init__(
        self, inner: BaseUserTurnStopStrategy, turns: TurnTaking[Any], wait_seconds: float
    ) -> None:
        super().__init__()
        self._inner = inner
        self._turns = turns
        self._wait_seconds = wait_seconds
        self._waiting: asyncio.Task[None] | None = None
        inner.add_event_handler("on_user_turn_stopped", self._on_inner_decision)
        for event in _PASSED_THROUGH:
            self._pass_through(event)

    @property
    def resolves_proposed_turn_stop_frames(self) -> bool:
        return self._inner.resolves_proposed_turn_stop_frames

    @property
    def waits_for_inference(self) -> bool:
        return self._inner.waits_for_inference

    @property
    def decision_scheduled(self) -> bool:
        return self._waiting is not None or self._inner.decision_scheduled

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        await super().setup(setup)
        await self._inner.setup(setup)

    async def cleanup(self) -> None:
        await self._stop_waiting()
        await self._inner.cleanup()  # type: ignore[no-untyped-call]

    async def handle_user_turn_started(self) -> None:
        await self._stop_waiting()
        await self._inner.handle_user_turn_started()  # type: ignore[no-untyped-call]

    async def handle_user_turn_stopped(self) -> None:
        await self._stop_waiting()
        await self._inner.handle_user_turn_stopped()  # type: ignore[no-untyped-call]

    async def process_frame(self, frame: Frame) -> None:
        if isinstance(frame, VADUserStartedSpeakingFrame):
            await self._stop_waiting()
        elif self._waiting and isinstance(frame, TranscriptionFrame | InterimTranscriptionFrame):
            is_done = isinstance(frame, TranscriptionFrame) and self._is_complete()
            await self._report_after(_SETTLE_SECONDS if is_done else self._wait_seconds)
        await self._inner.process_frame(frame)

    def _is_complete(self) -> bool:
        return self._turns.complete >= self._turns.thresholds.complete

    def _pass_through(self, event: str) -> None:
        async def handler(_: object, *arguments: object, **keywords: object) -> None:
            await self._call_event_handler(event, *arguments, **keywords)

        self._inner.add_event_handler(event, handler)

    async def _on_inner_decision(self, _: object, decision: UserTurnStoppedParams) -> None:
        self._decision = decision
        if self._is_complete():
            await self._stop_waiting()
            await self._report()
        elif not self._waiting:
            await self._report_after(self._wait_seconds)

    async def _report_after(self, seconds: float) -> None:
        async def wait() -> None:
            await asyncio.sleep(seconds)
            self._waiting = None
            await self._report()

        await self._stop_waiting()
        self._waiting = self.create_task(wait())

    async def _report(self) -> None:
        await self.report_user_turn_stopped(
            enable_user_speaking_frames=self._decision.enable_user_speaking_frames,
            confirms_speculation=self._decision.confirms_speculation,
        )

    async def _stop_waiting(self) -> None:
        if waiting := self._waiting:
            self._waiting = None
            await self.cancel_task(waiting)
