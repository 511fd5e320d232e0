"""Time the Python API on a file of events, and print the times as JSON.

`benchmarks.interfaces` runs this against an older commit too, so it uses only released names.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import stream_tagger


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main(path: str, singles: str, many: str) -> None:
    events = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    one_by_one, together = stream_tagger.Tagger(), stream_tagger.Tagger()
    one_by_one.tag("hello")

    def tag_each() -> None:
        for event in events[: int(singles)]:
            one_by_one.tag(event)

    found = {
        "package": stream_tagger.__file__,
        "model": together.model_id,
        "tag": seconds(tag_each),
        "tag_many": seconds(lambda: together.tag_many(events[: int(many)])),
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
