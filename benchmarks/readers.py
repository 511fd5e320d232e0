"""How fast files are read and messages decoded, with no model: `python -m benchmarks.readers`.

It prints microseconds of CPU time for each message, the best of five runs.
"""

import json
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.layouts import LAYOUTS
from harness.messages import BUILDERS
from stream_tagger.cli.input_file import InputFile
from stream_tagger.formats import load_format

TURNS = 20_000
_RUNS = 5
_WORDS = ("is", "the", "kettle", "blue", "yes", "no", "when", "does", "it", "ship", "okay", "well")
_FILES = ("plain.csv", "typed.txt", "otter.txt", "zoom.vtt", "subtitles.srt", "roles.json")


def microseconds_each(work: Callable[[], int]) -> float:
    """`work` gives the number of messages that it handled."""
    times = []
    for _ in range(_RUNS):
        began = time.process_time()
        count = work()
        times.append((time.process_time() - began) / count)
    return min(times) * 1e6


def decode_all(name: str, payloads: list[bytes]) -> int:
    decode = load_format(name).decode
    for payload in payloads:
        decode(payload)
    return len(payloads)


def read_all(path: Path) -> int:
    source = InputFile(str(path), None, None)
    count = sum(1 for _ in source.messages(lambda: None))
    if count != TURNS:
        raise SystemExit(f"{path.name} gave {count} messages, and not {TURNS}")
    return count


def main() -> None:
    rng = random.Random(0)
    turns = [
        (rng.choice(("Mara Quill", "Tobin")), " ".join(rng.choices(_WORDS, k=8)).capitalize() + ".")
        for _ in range(TURNS)
    ]
    events = [
        json.dumps({"conversation_id": f"call-{n % 50}", "speaker": speaker, "text": text})
        for n, (speaker, text) in enumerate(turns)
    ]
    messages = {"json": events} | {
        name: [json.dumps(build(text)) for _, text in turns[:2000]]
        for name, build in BUILDERS.items()
    }
    for name, lines in messages.items():
        each = microseconds_each(partial(decode_all, name, [line.encode() for line in lines]))
        print(f"decode {name:14} {each:6.2f} µs")
    files = {"events.jsonl": "\n".join(events)} | {name: LAYOUTS[name](turns) for name in _FILES}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            (path := Path(folder, name)).write_text(content)
            print(f"read {name:16} {microseconds_each(partial(read_all, path)):6.2f} µs")


if __name__ == "__main__":
    main()
