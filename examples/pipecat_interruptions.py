"""Let a Pipecat bot talk through "uh-huh", and stop for anything that needs an answer.

The speech services are stood in for by frames, so it needs no account and no microphone.
pip install ".[pipecat]", then: python examples/pipecat_interruptions.py
"""

import asyncio

from loguru import logger
from pipecat.frames.frames import (
    BotStartedSpeakingFrame,
    EndFrame,
    Frame,
    InterruptionFrame,
    TranscriptionFrame,
    TTSTextFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_processor import UserTurnProcessor
from pipecat.workers.runner import WorkerRunner

from stream_tagger.integrations.pipecat import DialogueActs


class Loudspeaker(FrameProcessor):
    """Stands where the text-to-speech service and the transport would."""

    interrupted = False

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        self.interrupted |= isinstance(frame, InterruptionFrame)
        await self.push_frame(frame, direction)


async def main() -> None:
    acts, loudspeaker = DialogueActs(), Loudspeaker()
    turns = acts.strategies(stop=[SpeechTimeoutUserTurnStopStrategy()])
    worker = PipelineWorker(
        Pipeline([acts, UserTurnProcessor(user_turn_strategies=turns), loudspeaker]),
        enable_rtvi=False,
    )

    @worker.event_handler("on_pipeline_started")
    async def play_a_call(*_: object) -> None:
        await worker.queue_frame(BotStartedSpeakingFrame())
        for bot, caller in (
            ("Your order left our warehouse on Monday,", "uh-huh"),
            ("and it is with the courier now,", "oh okay I see"),
            ("so I will close this ticket and", "no wait"),
        ):
            await loudspeaker.push_frame(TTSTextFrame(bot, "sentence"))
            await asyncio.sleep(0.1)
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
