"""Turn-taking by dialogue acts for LiveKit Agents."""

# ruff: noqa: E402
from stream_tagger.integrations.extras import require

require("livekit.agents", extra="livekit")

import asyncio
import inspect
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import replace
from typing import Any
from weakref import WeakSet

from livekit.agents import (
    Agent,
    AgentSession,
    AgentStateChangedEvent,
    ConversationItemAddedEvent,
    ModelSettings,
    TurnHandlingOptions,
    llm,
)
from livekit.agents.stt import SpeechEvent, SpeechEventType
from livekit.agents.utils import aio

from stream_tagger.errors import StreamTaggerError
from stream_tagger.integrations.turn_taking import LabelHandler, Thresholds, TurnTaking
from stream_tagger.labels import Label
from stream_tagger.tagger import Tagger

__all__ = ["DialogueActs", "Thresholds"]

_FINAL, _INTERIM = SpeechEventType.FINAL_TRANSCRIPT, SpeechEventType.INTERIM_TRANSCRIPT
_TRANSCRIPTS = (_FINAL, _INTERIM, SpeechEventType.PREFLIGHT_TRANSCRIPT)


class DialogueActs:
    """Give its `turn_handling()` to an `AgentSession`, and `attach` it before the session starts.

    It passes on the transcripts that the agent should act on. Use one for each session.

    Args:
        on_label: Gets the label of every interim and final of the caller. It may be async.
        tagger: By default, one with the default model that all calls in the process share.
        conversation_id: The labels' `conversation_id`; by default a random one.
        thresholds: When to stop the agent, and when to wait for the caller.
    """

    def __init__(
        self,
        *,
        on_label: LabelHandler | None = None,
        tagger: Tagger | None = None,
        conversation_id: str | None = None,
        thresholds: Thresholds | None = None,
    ) -> None:
        self._turns: TurnTaking[SpeechEvent] = TurnTaking(
            deliver=lambda text, event: self._pass_on(_with_text(event, text)),
            discard=lambda text, event: None,
            on_label=on_label,
            tagger=tagger,
            conversation_id=conversation_id,
            thresholds=thresholds,
        )
        self._followed: WeakSet[Agent] = WeakSet()
        self._to_session: aio.Chan[SpeechEvent] | None = None

    @property
    def last_label(self) -> Label | None:
        """The label of the latest words that went on to the agent."""
        return self._turns.last_label

    def turn_handling(self, **others: Any) -> TurnHandlingOptions:
        """Give the session's `turn_handling`, with any of its other keys, such as `endpointing`."""
        # With `min_words`, a voice alone stops nothing: only the words that are passed on do.
        interruption = {**others.pop("interruption", {}), "mode": "vad", "min_words": 1}
        options: Any = {"turn_detection": _Detector(self._turns), "interruption": interruption}
        handling: TurnHandlingOptions = options | others
        return handling

    def attach(self, session: AgentSession[Any]) -> None:
        """Follow the session's agents, through handoffs too, until it closes.

        Raises:
            StreamTaggerError: The session has started, or was made without `turn_handling()`.
        """
        if session.agent_state != "initializing":
            raise StreamTaggerError("call `attach` before `session.start`")
        if not session.options.interruption["min_words"]:
            raise StreamTaggerError("make the session with `turn_handling=acts.turn_handling()`")

        # The session announces each agent, the first one too, before it uses the agent's nodes.
        @session.on("conversation_item_added")
        def follow_agent(event: ConversationItemAddedEvent) -> None:
            if isinstance(event.item, llm.AgentHandoff):
                self._follow(session.current_agent)

        @session.on("agent_state_changed")
        def follow_speech(event: AgentStateChangedEvent) -> None:
            if event.new_state == "speaking":
                self._turns.bot_started()
            elif event.old_state == "speaking":
                self._turns.bot_stopped()

        session.on("close", lambda _: self._turns.end())

    def _follow(self, agent: Agent) -> None:
        """Wrap two of the agent's nodes, so that its own overrides of them still run."""
        if agent in self._followed:
            return
        self._followed.add(agent)
        recognise, transcribe = agent.stt_node, agent.transcription_node

        def stt_node(audio: Any, model_settings: ModelSettings) -> AsyncIterator[SpeechEvent]:
            return self._filtered(_items(recognise(audio, model_settings)))

        def transcription_node(text: Any, model_settings: ModelSettings) -> Any:
            return transcribe(self._noted(text), model_settings)

        vars(agent).update(stt_node=stt_node, transcription_node=transcription_node)

    async def _noted(self, text: AsyncIterable[str]) -> AsyncIterator[str]:
        if not self._turns.bot_has_floor:
            self._turns.bot_cancelled()
        self._turns.bot_text(" ")
        async for piece in text:
            self._turns.bot_text(piece)
            yield piece

    async def _filtered(self, events: AsyncIterable[SpeechEvent]) -> AsyncIterator[SpeechEvent]:
        """A channel joins the recogniser's events with the early answers that come due later."""
        channel = self._to_session = aio.Chan[SpeechEvent]()

        async def listen() -> None:
            async for event in events:
                self._hear(event)

        listening = asyncio.create_task(listen())
        listening.add_done_callback(lambda _: channel.close())
        try:
            async for event in channel:
                yield event
            await listening  # the session restarts a recogniser that raises
        finally:
            await aio.cancel_and_wait(listening)

    def _hear(self, event: SpeechEvent) -> None:
        if event.type not in _TRANSCRIPTS or not event.alternatives:
            self._pass_on(event)
            return
        had_floor = self._turns.bot_has_floor
        text = self._turns.hear(event.alternatives[0].text, event.type == _FINAL, event)
        if text is None:
            return
        if had_floor and not self._turns.bot_has_floor:
            # The session counts only the words that it had before the transcript in hand.
            self._pass_on(replace(event, type=_INTERIM))
        self._pass_on(_with_text(event, text))

    def _pass_on(self, event: SpeechEvent) -> None:
        if self._to_session is not None and not self._to_session.closed:
            self._to_session.send_nowait(event)


class _Detector:
    """LiveKit's turn-detector protocol: below the threshold, the session waits its `max_delay`."""

    model = "complete"
    provider = "stream-tagger"

    def __init__(self, turns: TurnTaking[SpeechEvent]) -> None:
        self._turns = turns

    async def supports_language(self, language: str | None) -> bool:
        return True

    async def unlikely_threshold(self, language: str | None) -> float:
        return self._turns.thresholds.complete

    async def predict_end_of_turn(
        self, chat_ctx: llm.ChatContext, *, timeout: float | None = None
    ) -> float:
        return self._turns.complete


def _with_text(event: SpeechEvent, text: str) -> SpeechEvent:
    best, *others = event.alternatives
    return replace(event, alternatives=[replace(best, text=text), *others])


async def _items(node: Any) -> AsyncIterator[SpeechEvent]:
    """A node gives an async iterable, or a coroutine that gives one or None."""
    events = await node if inspect.iscoroutine(node) else node
    if events is not None:
        async for event in events:
            yield event
