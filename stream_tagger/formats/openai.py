"""OpenAI: the Realtime API's events, and transcribed files, whole or streamed."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from stream_tagger.formats import whisper
from stream_tagger.formats.openai_stream import Completed, Delta, Segment
from stream_tagger.formats.recognised import Held, Result, VendorMessage
from stream_tagger.formats.variants import vendor_format


class _Delta(Delta, tag="conversation.item.input_audio_transcription.delta"):
    pass


class _Segment(Segment, tag="conversation.item.input_audio_transcription.segment"):
    pass


class _Cause(msgspec.Struct):
    message: str | None = None


class _Failed(VendorMessage, tag="conversation.item.input_audio_transcription.failed"):
    error: _Cause

    @property
    def failure(self) -> str:
        return self.error.message or "no reason is given"


class _Error(VendorMessage, tag="error"):
    error: _Cause

    @property
    def connection_error(self) -> str:
        return self.error.message or "no reason is given"


class _Reply(VendorMessage):
    """The model's own turn, under its present and its beta names."""

    type: Literal[
        "response.output_audio_transcript.done", "response.audio_transcript.done",
        "response.output_text.done", "response.text.done",
    ]  # fmt: skip
    item_id: str | None = None
    transcript: str | None = None
    text: str | None = None

    def results(self, held: Held, leg: str | None) -> Iterator[Result]:
        words = self.transcript or self.text or ""
        yield Result(words, id=self.item_id, unique_id=True, role="assistant", context_only=True)


class _Control(VendorMessage):
    type: Literal[
        "session.created", "session.updated", "session.closed", "transcription_session.created",
        "transcription_session.updated", "rate_limits.updated", "conversation.created",
        "conversation.item.added", "conversation.item.created", "conversation.item.done",
        "conversation.item.deleted", "conversation.item.retrieved", "conversation.item.truncated",
        "input_audio_buffer.cleared", "input_audio_buffer.committed",
        "input_audio_buffer.speech_started", "input_audio_buffer.speech_stopped",
        "input_audio_buffer.timeout_triggered", "input_audio_buffer.dtmf_event_received",
        "output_audio_buffer.started", "output_audio_buffer.stopped", "output_audio_buffer.cleared",
        "response.created", "response.done", "response.output_item.added",
        "response.output_item.done", "response.content_part.added", "response.content_part.done",
        "response.output_audio.delta", "response.output_audio.done", "response.audio.delta",
        "response.audio.done", "response.output_audio_transcript.delta",
        "response.audio_transcript.delta", "response.output_text.delta", "response.text.delta",
        "response.function_call_arguments.delta", "response.function_call_arguments.done",
        "response.mcp_call_arguments.delta", "response.mcp_call_arguments.done",
        "response.mcp_call.in_progress", "response.mcp_call.completed", "response.mcp_call.failed",
        "mcp_list_tools.in_progress", "mcp_list_tools.completed", "mcp_list_tools.failed",
    ]  # fmt: skip


FORMAT = vendor_format(
    "openai", _Delta | _Segment | Completed | _Failed | _Error, _Control, _Reply, *whisper.VARIANTS
)
