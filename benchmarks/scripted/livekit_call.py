"""One scripted call in a real LiveKit `AgentSession`, with no room and no network."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, Agent, AgentSession, llm, stt, vad
from livekit.agents.voice import io

from benchmarks.scripted import Clock, Outcome, Step
from stream_tagger.integrations.livekit import DialogueActs

__all__ = ["DialogueActs", "play"]

_RATE = 8000
_VAD_SECONDS = 0.05

logging.getLogger("livekit.agents").setLevel(logging.ERROR)


class _Recogniser(stt.STT):
    def __init__(self) -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))
        self.results: asyncio.Queue[Step] = asyncio.Queue()

    async def _recognize_impl(self, *_: Any, **__: Any) -> stt.SpeechEvent:
        raise NotImplementedError("it only streams")

    def stream(self, **_: Any) -> stt.RecognizeStream:
        return _Results(stt=self, conn_options=DEFAULT_API_CONNECT_OPTIONS)


class _Results(stt.RecognizeStream):
    async def _run(self) -> None:
        while True:
            step = await self._stt.results.get()
            kind = stt.SpeechEventType(f"{step.kind}_transcript")
            heard = stt.SpeechData(language="en", text=step.text)
            self._event_ch.send_nowait(stt.SpeechEvent(kind, alternatives=[heard]))


class _VoiceDetector(vad.VAD):
    def __init__(self) -> None:
        super().__init__(capabilities=vad.VADCapabilities(update_interval=_VAD_SECONDS))
        self.since: float | None = None

    def stream(self) -> vad.VADStream:
        self.latest = _Activity(self)
        return self.latest

    def hear(self, has_voice: bool) -> None:
        self.since = time.time() if has_voice else None
        kinds = vad.VADEventType
        self.latest.report(kinds.START_OF_SPEECH if has_voice else kinds.END_OF_SPEECH)


class _Activity(vad.VADStream):
    def report(self, kind: vad.VADEventType) -> None:
        since = self._vad.since
        seconds = time.time() - since if since else 0
        self._event_ch.send_nowait(
            vad.VADEvent(
                kind,
                samples_index=0,
                timestamp=time.time(),
                speech_duration=seconds,
                silence_duration=0,
                speaking=bool(since),
                raw_accumulated_speech=seconds,
            )
        )

    async def _main_task(self) -> None:
        while True:
            await asyncio.sleep(_VAD_SECONDS)
            if self._vad.since:
                self.report(vad.VADEventType.INFERENCE_DONE)


class _Loudspeaker(io.AudioOutput):
    def __init__(self, clock: Clock, outcome: Outcome) -> None:
        super().__init__(label="scripted", capabilities=io.AudioOutputCapabilities(pause=False))
        self._clock, self._outcome = clock, outcome
        self._playing: asyncio.TimerHandle | None = None

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        await super().capture_frame(frame)
        self._clock.start()
        self.on_playback_started(created_at=time.time())
        self._playing = asyncio.get_running_loop().call_later(frame.duration, self._finish, False)

    def flush(self) -> None:
        super().flush()

    def clear_buffer(self) -> None:
        if self._playing:
            self._playing.cancel()
            self._outcome.interrupted_at = self._clock.now()
            self._finish(True)

    def _finish(self, interrupted: bool) -> None:
        self._playing = None
        self.on_playback_finished(playback_position=self._clock.now(), interrupted=interrupted)


class _Listener(Agent):
    """Notes the turns that a language model would be asked to answer."""

    def __init__(self, clock: Clock, outcome: Outcome) -> None:
        super().__init__(instructions="")
        self._clock, self._outcome = clock, outcome

    async def on_user_turn_completed(
        self, turn_ctx: llm.ChatContext, new_message: llm.ChatMessage
    ) -> None:
        self._outcome.turns.append(new_message.text_content)
        self._outcome.turn_times.append(self._clock.now())


async def _sound(seconds: float) -> AsyncIterator[rtc.AudioFrame]:
    yield rtc.AudioFrame.create(_RATE, 1, int(seconds * _RATE))


async def play(
    rule: DialogueActs | int,
    prompt: str,
    prompt_seconds: float,
    steps: Sequence[Step],
    until: float,
    hand_off: bool = False,
) -> Outcome:
    """Have the agent say `prompt` while the steps happen. A number as `rule` is a word count."""
    clock, outcome, recogniser, detector = Clock(), Outcome(), _Recogniser(), _VoiceDetector()
    by_count = {"turn_detection": "vad", "interruption": {"mode": "vad", "min_words": rule}}
    session = AgentSession(
        stt=recogniser,
        vad=detector,
        turn_handling=by_count if isinstance(rule, int) else rule.turn_handling(),
        aec_warmup_duration=None,
    )
    if not isinstance(rule, int):
        rule.attach(session)
    session.output.audio = _Loudspeaker(clock, outcome)
    await session.start(_Listener(clock, outcome), record=False)
    if hand_off:
        successor = _Listener(clock, outcome)
        entered = asyncio.Event()
        successor.on_enter = lambda: asyncio.sleep(0, entered.set())
        session.update_agent(successor)
        await entered.wait()
    session.say(prompt, audio=_sound(prompt_seconds))
    for step in steps:
        await clock.until(step.seconds)
        if step.kind in ("voice", "silence"):
            detector.hear(step.kind == "voice")
        else:
            recogniser.results.put_nowait(step)
    await clock.until(until)
    ended = Outcome(outcome.interrupted_at, outcome.turns[:], outcome.turn_times[:])
    await session.aclose()
    return ended
