"""A dialogue manager that answers questions, talks through backchannels and stops at a refusal.

With a worker running: python examples/dialogue_manager.py [HOST:PORT]
"""

import asyncio
import sys

from stream_tagger.client import Client

REACTIONS = {"deny": "stops", "question": "answers", "backchannel": "talks on"}


async def main(broker: str = "localhost:9092") -> None:
    async with Client(broker) as client:
        labels = await client.subscribe(*REACTIONS, name="dialogue-manager")
        print("listening")
        async for label in labels:
            if label.speaker == "caller":
                heard = {segment.group for segment in label.segments}
                reaction = next(REACTIONS[group] for group in REACTIONS if group in heard)
                print(f"{label.conversation_id!r}: {reaction}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
