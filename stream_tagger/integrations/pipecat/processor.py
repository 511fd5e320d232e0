"""The processor that stands between the recogniser and the user's context aggregator."""

from collections.abc import Sequence

from pipecat.frames.frames import (
    AggregatedTextFrame,
    BotStartedSpeakingFrame,
    BotStoppedSpeakingFrame,
    Frame,
    InterimTranscriptionFrame,
    InterruptionFrame,
    TranscriptionFrame,
    TTSTextFrame,
    UserBackchannelFrame,
)
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor, FrameProcessorSetup
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.turns.user_stop import BaseUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies, default_user_turn_stop_strategies

from stream_tagger.integrations.pipecat.strategies import StartStrategy, WaitingStopStrategy
from stream_tagger.integrations.turn_taking import LabelHandler, Thresholds, TurnTaking
from stream_tagger.labels import Label
from stream_tagger.tagger import Tagger

_Transcript = TranscriptionFrame | InterimTranscriptionFrame


class DialogueActs(FrameProcessor):
    """Put it after the STT service, and give its `strategies()` to the user aggregator.

    It passes on the transcripts that the bot should act on. Use one for each call.

    Args:
        on_label: Gets the label of every interim and final of the caller. It may be async.
        tagger: By default, one with the default model that all calls in the process share.
        conversation_id: The labels' `conversation_id`; by default a random one.
        thresholds: When to stop the bot, and when to wait for the caller.
    """

    def __init__(
        self,
        *,
        on_label: LabelHandler | None = None,
        tagger: Tagger | None = None,
        conversation_id: str | None = None,
        thresholds: Thresholds | None = None,
    ) -> None:
        super().__init__()
        self._turns: TurnTaking[_Transcript] = TurnTaking(
            deliver=self._deliver,
            discard=self._discard,
            on_label=on_label,
            tagger=tagger,
            conversation_id=conversation_id,
            thresholds=thresholds,
        )
        self._start = StartStrategy(self._turns)

    @property
    def last_label(self) -> Label | None:
        """The label of the latest words that went on to the bot."""
        return self._turns.last_label

    def strategies(
        self, *, stop: Sequence[BaseUserTurnStopStrategy] = (), wait_seconds: float = 2.5
    ) -> UserTurnStrategies:
        """Give the value for `user_turn_strategies`.

        Args:
            stop: What detects the end of the caller's speech; by default Pipecat's own choice.
            wait_seconds: How much longer to wait when the caller's words are not complete.
        """
        return UserTurnStrategies(
            start=[self._start],
            stop=[
                WaitingStopStrategy(inner, self._turns, wait_seconds)
                for inner in stop or default_user_turn_stop_strategies()
            ],
        )

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        await super().setup(setup)
        setup.pipeline_worker.add_observer(_BotTextObserver(self._turns))

    async def cleanup(self) -> None:
        self._turns.end()
        await super().cleanup()  # type: ignore[no-untyped-call]

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, _Transcript) and direction is FrameDirection.DOWNSTREAM:
            final = isinstance(frame, TranscriptionFrame)
            text = self._turns.hear(frame.text, final, frame, has_floor=self._start.is_open)
            if text is not None:
                await self._pass_on(text, frame)
            return
        await self.push_frame(frame, direction)
        if isinstance(frame, BotStartedSpeakingFrame):
            self._turns.bot_started()
        elif isinstance(frame, BotStoppedSpeakingFrame):
            self._turns.bot_stopped()
        elif isinstance(frame, InterruptionFrame):
            self._turns.bot_cancelled()

    async def queue_frame(self, frame: Frame, *args: object, **kwargs: object) -> None:
        # An interruption empties every queue, even of the words that follow those that caused it.
        if isinstance(frame, TranscriptionFrame):
            frame.interruptible = False
        await super().queue_frame(frame, *args, **kwargs)  # type: ignore[arg-type]

    async def _pass_on(self, text: str, frame: _Transcript) -> None:
        frame.text = text
        await self.push_frame(frame)

    def _deliver(self, text: str, frame: _Transcript) -> None:
        self.create_task(self._pass_on(text, frame))

    def _discard(self, text: str, frame: _Transcript) -> None:
        self.create_task(
            self.push_frame(UserBackchannelFrame(text, frame.user_id, frame.timestamp))
        )


class _BotTextObserver(BaseObserver):
    """The bot's text only flows away from the processor, so it has to be watched from outside."""

    def __init__(self, turns: TurnTaking[_Transcript]) -> None:
        super().__init__()
        self._turns = turns
        self._has_transport = False
        self._sentences_are_announced = False

    async def on_push_frame(self, data: FramePushed) -> None:
        frame, is_played = data.frame, isinstance(data.source, BaseOutputTransport)
        self._has_transport |= is_played
        # The output transport passes text on in time with the sound.
        if not (is_played if self._has_transport else data.first_push):
            return
        if isinstance(frame, TTSTextFrame):
            if not self._sentences_are_announced:
                text = frame.text if frame.includes_inter_frame_spaces else f" {frame.text}"
                self._turns.bot_text(text, reached=len(text))
        elif isinstance(frame, AggregatedTextFrame) and frame.will_be_spoken:
            self._sentences_are_announced = True
            self._turns.bot_text(f" {frame.text.strip()}", reached=2)  # it is just beginning
