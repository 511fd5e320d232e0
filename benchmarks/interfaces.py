"""The commands and the Python API, beside an older commit: python -m benchmarks.interfaces"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import msgspec

from benchmarks.traffic import calls

ROOT = Path(__file__).resolve().parents[1]
_SMALL_LINES = 10
_LONGEST_SECONDS = 120


class Times(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        if self.wall < 0.01:
            return f"{self.wall * 1e6:.0f} µs | {self.cpu * 1e6:.0f} µs"
        return f"{self.wall:.2f} s | {self.cpu:.2f} s"


class Checkout:
    """One version of the project, run as a user would: on any core, with no thread limit."""

    def __init__(self, root: Path) -> None:
        self._root, self.model = root, ""
        self.times: dict[str, list[Times]] = defaultdict(list)
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("STREAM_TAGGER_") and not name.endswith("_NUM_THREADS")
        } | {"PYTHONPATH": str(root)}
        self._has_review = (root / "stream_tagger/cli/review.py").exists()

    def measure(self, small: Path, large: Path, lines: int) -> None:
        for _ in range(2):  # the very first run also compiles the modules
            self._command(f"`tag`, {_SMALL_LINES} lines", "tag", small)
        self._command(f"`tag`, {lines:,} lines", "tag", large)
        self._api(large, singles=lines // 20, many=lines // 3)
        if self._has_review:
            table = small.with_name("review.csv")
            for path, size in ((small, _SMALL_LINES), (large, lines)):
                self._command(f"`review`, {size:,} lines", "review", path, "--out", table)
                table.unlink()

    def _command(self, name: str, *arguments: object) -> None:
        wall, cpu = time.perf_counter(), _cpu_of_children()
        self._python("-m", "stream_tagger", *arguments, output=subprocess.DEVNULL)
        self.times[name].append(Times(time.perf_counter() - wall, _cpu_of_children() - cpu))

    def _api(self, path: Path, singles: int, many: int) -> None:
        script = Path(__file__).resolve().with_name("api_times.py")
        found = json.loads(self._python("-P", script, path, singles, many, output=subprocess.PIPE))
        if not Path(found["package"]).is_relative_to(self._root):
            raise click.ClickException(f"{found['package']} was imported in place of {self._root}")
        self.model = found["model"]
        for name, (wall, cpu), count in (
            ("`Tagger.tag`, one event", found["tag"], singles),
            ("`Tagger.tag_many`, for each event", found["tag_many"], many),
        ):
            self.times[name].append(Times(wall / count, cpu / count))

    def _python(self, *arguments: object, output: int) -> bytes:
        result = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self._root,
            env=self._environment,
            stdout=output,
            stderr=subprocess.PIPE,
            timeout=_LONGEST_SECONDS,
        )
        if result.returncode:
            raise click.ClickException(f"{self._root} failed:\n{result.stderr.decode()}")
        return result.stdout


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.run(
        ["git", "archive", commit, "stream_tagger"], cwd=ROOT, capture_output=True, timeout=60
    )
    if archive.returncode:
        raise click.ClickException(f"cannot read {commit}: {archive.stderr.decode().strip()}")
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True, timeout=60)
    return folder


def table(now: Checkout, then: Checkout, commit: str) -> Iterator[str]:
    yield f"| | wall | CPU | wall at {commit} | CPU at {commit} | now is |"
    yield "| --- " * 6 + "|"
    for name, runs in now.times.items():
        new, old = min(runs), min(then.times[name], default=None)
        before = f"{old} | {old.wall / new.wall:.2f}× as fast" if old else "no such command | |"
        yield f"| {name} | {new} | {before} |"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--against", default="1d1c756", metavar="COMMIT", help="The commit to compare with.")
@click.option("--lines", default=60_000, type=click.IntRange(100), help="In the large file.")
@click.option("--repeats", default=2, type=click.IntRange(1), help="The fastest run counts.")
def main(against: str, lines: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, events = Path(name).resolve(), calls(lines)
        now, then = Checkout(ROOT), Checkout(unpack(against, folder / "old"))
        small, large = folder / "small.jsonl", folder / "large.jsonl"
        small.write_bytes(msgspec.json.Encoder().encode_lines(events[:_SMALL_LINES]))
        large.write_bytes(msgspec.json.Encoder().encode_lines(events))
        for number in range(1, repeats + 1):
            for title, checkout in (("now", now), (against, then)):
                checkout.measure(small, large, lines)
                print(f"Run {number} of {repeats} done: {title}, {checkout.model}", flush=True)
    print("", *table(now, then, against), sep="\n")


if __name__ == "__main__":
    main()
