"""One scripted call in a Pipecat pipeline, with its real aggregator, TTS base and transport."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from loguru import logger
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.services.settings import TTSSettings
from pipecat.services.tts_service import TTSService
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.turns.user_start import MinWordsUserTurnStartStrategy
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

from benchmarks.scripted import Clock, Outcome, Step
from stream_tagger.integrations.pipecat import DialogueActs

__all__ = ["DialogueActs", "play"]

logger.remove()


class _Model(FrameProcessor):
    """Says the prompt when the pipeline starts, and notes the turns that it is asked to answer."""

    def __init__(self, clock: Clock, outcome: Outcome) -> None:
        super().__init__()
        self._call_clock, self._outcome = clock, outcome

    async def say(self, text: str) -> None:
        await self.push_frame(frames.LLMFullResponseStartFrame())
        await self.push_frame(frames.LLMTextFrame(text))
        await self.push_frame(frames.LLMFullResponseEndFrame())

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.LLMContextFrame):
            self._outcome.turns.append(frame.context.messages[-1]["content"])
            self._outcome.turn_times.append(self._call_clock.now())
        else:
            await self.push_frame(frame, direction)


class _Voice(TTSService):
    def __init__(self, seconds_a_character: float) -> None:
        settings = TTSSettings(model=None, voice=None, language=None)
        super().__init__(push_start_frame=True, push_stop_frames=True, settings=settings)
        self._seconds_a_character = seconds_a_character

    async def run_tts(self, text: str, context_id: str) -> AsyncGenerator[frames.Frame, None]:
        sound = b"\1\0" * int(self.sample_rate * len(text) * self._seconds_a_character)
        yield frames.TTSAudioRawFrame(sound, self.sample_rate, 1, context_id=context_id)


class _Loudspeaker(BaseOutputTransport):
    def __init__(self, clock: Clock, outcome: Outcome) -> None:
        super().__init__(TransportParams(audio_out_enabled=True, audio_out_end_silence_secs=0))
        self._call_clock, self._outcome = clock, outcome
        self._played = 0.0
        self._is_speaking = False

    async def start(self, frame: frames.StartFrame) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame: frames.OutputAudioRawFrame) -> bool:
        self._call_clock.start()
        self._played += frame.num_frames / frame.sample_rate
        await self._call_clock.until(self._played)
        return True

    async def push_frame(
        self, frame: frames.Frame, direction: FrameDirection = FrameDirection.DOWNSTREAM
    ) -> None:
        if isinstance(frame, frames.InterruptionFrame) and self._is_speaking:
            self._outcome.interrupted_at = self._call_clock.now()
        elif isinstance(frame, frames.BotStartedSpeakingFrame | frames.BotStoppedSpeakingFrame):
            self._is_speaking = isinstance(frame, frames.BotStartedSpeakingFrame)
        await super().push_frame(frame, direction)


def _frame(step: Step) -> frames.Frame:
    if step.kind == "voice":
        return frames.VADUserStartedSpeakingFrame()
    if step.kind == "silence":
        return frames.VADUserStoppedSpeakingFrame(stop_secs=0.2)
    if step.kind == "interim":
        return frames.InterimTranscriptionFrame(step.text, "caller", "")
    return frames.TranscriptionFrame(step.text, "caller", "", finalized=True)


async def play(
    rule: DialogueActs | int,
    prompt: str,
    prompt_seconds: float,
    steps: Sequence[Step],
    until: float,
) -> Outcome:
    """Have the bot say `prompt` while the steps happen. A number as `rule` is a word count."""
    clock, outcome = Clock(), Outcome()
    stop = [SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=0.5)]
    if isinstance(rule, int):
        start = [MinWordsUserTurnStartStrategy(min_words=rule)]
        plugin, strategies = [], UserTurnStrategies(start=start, stop=stop)
    else:
        plugin, strategies = [rule], rule.strategies(stop=stop)
    context = LLMContextAggregatorPair(
        LLMContext(), user_params=LLMUserAggregatorParams(user_turn_strategies=strategies)
    )
    model, voice = _Model(clock, outcome), _Voice(prompt_seconds / len(prompt))
    stages = [context.user(), model, voice, _Loudspeaker(clock, outcome), context.assistant()]
    worker = PipelineWorker(Pipeline([*plugin, *stages]), enable_rtvi=False)

    @worker.event_handler("on_pipeline_started")
    async def call(*_: object) -> None:
        await model.say(prompt)
        for step in steps:
            await clock.until(step.seconds)
            await worker.queue_frame(_frame(step))
        await clock.until(until)
        ended.set_result(Outcome(outcome.interrupted_at, outcome.turns[:], outcome.turn_times[:]))
        await worker.cancel()

    ended: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()
    return ended.result()
