"""Let a Pipecat bot talk through "uh-huh", and stop for anything that needs an answer.

pip install pipecat-ai, then: python examples/pipecat_interruptions.py
"""

import asyncio

from loguru import logger
from pipecat.frames.frames import (
    BotStartedSpeakingFrame,
    BotStoppedSpeakingFrame,
    EndFrame,
    Frame,
    InterimTranscriptionFrame,
    InterruptionFrame,
    TranscriptionFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.turns.user_start import BaseUserTurnStartStrategy
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_processor import UserTurnProcessor
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

from stream_tagger import Tagger

ONLY_LISTENING = {"backchannel", "affirm", "fragment", "other"}


class DialogueActStartStrategy(BaseUserTurnStartStrategy):
    """Starts the caller's turn, which interrupts the bot, unless they are only listening."""

    def __init__(self, tagger: Tagger, call: str) -> None:
        super().__init__()
        self._tagger, self._call, self._bot_speaking = tagger, call, False

    def bot_says(self, text: str) -> None:
        self._tagger.tag(text, conversation_id=self._call, speaker="bot", context_only=True)

    async def process_frame(self, frame: Frame) -> None:
        if isinstance(frame, BotStartedSpeakingFrame | BotStoppedSpeakingFrame):
            self._bot_speaking = isinstance(frame, BotStartedSpeakingFrame)
        elif isinstance(frame, TranscriptionFrame | InterimTranscriptionFrame):
            final = isinstance(frame, TranscriptionFrame)
            label = self._tagger.tag(
                frame.text, conversation_id=self._call, speaker="caller", final=final
            )
            if label is None:
                return
            if self._bot_speaking and {s.group for s in label.segments} <= ONLY_LISTENING:
                await self.trigger_reset_aggregation()
            else:
                await self.report_user_turn_started()


class Loudspeaker(FrameProcessor):
    """Stands where the text-to-speech service and the transport would."""

    interrupted = False

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        self.interrupted |= isinstance(frame, InterruptionFrame)
        await self.push_frame(frame, direction)


async def main() -> None:
    strategy, loudspeaker = DialogueActStartStrategy(Tagger(), "call-7"), Loudspeaker()
    turns = UserTurnStrategies(start=[strategy], stop=[SpeechTimeoutUserTurnStopStrategy()])
    worker = PipelineWorker(
        Pipeline([UserTurnProcessor(user_turn_strategies=turns), loudspeaker]), enable_rtvi=False
    )

    @worker.event_handler("on_pipeline_started")
    async def play_a_call(*_: object) -> None:
        await worker.queue_frame(BotStartedSpeakingFrame())
        for bot, caller in (
            ("Your order left our warehouse on Monday,", "uh-huh"),
            ("and it is with the courier now,", "oh okay I see"),
            ("so I will close this ticket and", "no wait"),
        ):
            strategy.bot_says(bot)
            await worker.queue_frame(TranscriptionFrame(caller, "caller", ""))
            await asyncio.sleep(0.3)
            print(f"{caller!r}: {'interrupts' if loudspeaker.interrupted else 'the bot talks on'}")
        await worker.queue_frame(EndFrame())

    runner = WorkerRunner()
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    logger.remove()
    asyncio.run(main())
