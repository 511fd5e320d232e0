"""From a decoded message to entries for the engine; shared by the Python API and the service."""

from stream_tagger.engine import Entry
from stream_tagger.events import Utterance, check
from stream_tagger.formats import Format, Message
from stream_tagger.formats.recognised import check_held
from stream_tagger.state import State, final_digest


def conversation_of(message: Message, otherwise: str) -> str:
    named = message.conversation_id
    return otherwise if named is None else str(named) or otherwise


def end(
    entries: list[Entry], form: Format, state: State, conversation_id: str, record_id: str
) -> None:
    """End a conversation that has been idle too long."""
    take_in(entries, Utterance(end_of_conversation=True), form, state, conversation_id, record_id)


def repeats_the_end(message: Message, state: State, speaker: str | None) -> bool:
    """Tell whether `message` is the very final that ended the conversation, sent again."""
    return (
        isinstance(message, Utterance)
        and message.end_of_conversation
        and _ending(message, speaker) == state.ending != b""
    )


def _ending(event: Utterance, speaker: str | None) -> bytes:
    # The text tells a repeat from a new call of one utterance that uses the same ids.
    key = event.repeat_key()
    said_by = speaker if event.speaker is None else event.speaker
    return b"" if key is None else final_digest(said_by, f"{key} {event.text}")


def take_in(
    entries: list[Entry],
    message: Message,
    form: Format,
    state: State,
    conversation_id: str,
    record_id: str,
    speaker: str | None = None,
) -> None:
    """Append the message's events, or raise `BadInputError` and leave the state as it was."""
    if isinstance(message, Utterance):
        if message.speaker is None:
            message.speaker = speaker
        if not message.end_of_conversation:
            entries.append(Entry(message, state, conversation_id, record_id))
            return
        events = [*form.release(state.held.copy()), message]
        state.ended, state.held = True, {}
        state.ending = _ending(message, speaker) or state.ending
    else:
        held = state.held.copy()
        events = list(message.utterances(held, speaker))
        for event in events:
            check(event)
        check_held(held)
        state.held = held
    for number, event in enumerate(events):
        entries.append(
            Entry(event, state, conversation_id, f"{record_id}.{number}" if number else record_id)
        )
