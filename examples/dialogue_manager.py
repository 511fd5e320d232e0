"""A dialogue manager that cancels a card only on a clear yes, and otherwise asks again.

With a worker running: python examples/dialogue_manager.py [HOST:PORT]
Then type what the caller says.
"""

import asyncio
import sys
import uuid

from stream_tagger import Label
from stream_tagger.client import Client, Conversation

QUESTIONS = (
    "Shall I cancel your card?",
    "Sorry, I need to be sure. Do you want me to cancel your card?",
    "Please say yes or no. Should I cancel your card?",
)
# Cancelling cannot be undone, so a yes has to be surer than a no.
SURE = {"yes": 0.9, "no": 0.7}


def clear_answer(label: Label | None) -> str | None:
    """Give "yes" or "no", or None for a reply that is unsure, corrected or about something else."""
    if label is None or label.answer is None or label.answer.value not in SURE:
        return None
    # "Yes, no, wait" is no yes, but it is no reliable no either.
    is_corrected = {"affirm", "deny"} <= {segment.group for segment in label.segments}
    is_sure = label.answer.confidence >= SURE[label.answer.value]
    return label.answer.value if is_sure and not is_corrected else None


async def say(call: Conversation, text: str) -> None:
    print(f"bot: {text}", flush=True)
    await call.tag(text, speaker="bot", context_only=True)


async def confirm(call: Conversation) -> str | None:
    for question in QUESTIONS:
        await say(call, question)
        reply = await asyncio.to_thread(sys.stdin.readline)
        if answer := clear_answer(await call.tag(reply.strip(), speaker="caller")):
            return answer
    return None


async def main(broker: str = "localhost:9092") -> None:
    async with Client(broker) as client, client.conversation(f"call-{uuid.uuid4().hex}") as call:
        match await confirm(call):
            case "yes":
                await say(call, "Your card is cancelled.")
            case "no":
                await say(call, "All right, your card stays as it is.")
            case _:
                await say(call, "I have changed nothing. Let me find you a colleague.")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
