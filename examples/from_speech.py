"""From synthesised speech, through Whisper and Kafka, to labels.

It needs espeak-ng, the `train` extra (for torch and transformers), and a running worker.
Then: python examples/from_speech.py [HOST:PORT]
"""

import asyncio
import io
import subprocess
import sys
import uuid
import wave

import numpy as np
import numpy.typing as npt
from scipy.signal import resample_poly
from transformers import pipeline

from stream_tagger.client import Client

SCRIPT = (
    ("agent", "Would you like to change your order?"),
    ("caller", "No, thank you. When will it arrive?"),
    ("agent", "It should be there on Monday."),
    ("caller", "Please send me a message."),
)
WHISPER_RATE = 16_000


def speak(text: str) -> npt.NDArray[np.float32]:
    sound = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", text])
    with wave.open(io.BytesIO(sound)) as audio:
        samples = np.frombuffer(audio.readframes(len(sound)), np.int16) / 32768
        return resample_poly(samples, WHISPER_RATE, audio.getframerate()).astype(np.float32)


async def main(broker: str = "localhost:9092") -> None:
    recognise = pipeline("automatic-speech-recognition", "openai/whisper-tiny")
    call = f"speech-{uuid.uuid4().hex[:8]}"
    async with Client(broker) as client, client.conversation(call) as conversation:
        for speaker, text in SCRIPT:
            result = await asyncio.to_thread(
                recognise, speak(text), generate_kwargs={"language": "en"}
            )
            for label in await conversation.tag_message(result, "whisper", speaker):
                groups = [segment.group for segment in label.segments]
                print(f"{speaker}: {label.text!r} -> {groups}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
