"""Keeping each finished cell of a table on disk, so that a rerun goes on where it stopped."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from stream_tagger_training.corpora import load_corpus
from stream_tagger_training.corpora.corpus import Corpus
from stream_tagger_training.evaluation import evaluate
from stream_tagger_training.progress import report
from stream_tagger_training.recipe import Recipe
from stream_tagger_training.train import train

T = TypeVar("T")


@dataclass(frozen=True)
class Results:
    folder: Path
    corpora: Path
    export: Callable[[Path, Path], object]
    """Passed in, because the export package imports this one."""

    @property
    def work(self) -> Path:
        (self.folder / "work").mkdir(parents=True, exist_ok=True)
        return self.folder / "work"

    def corpus(self, recipe: Recipe) -> Corpus:
        corpus = load_corpus(recipe.corpus, self.corpora)
        return corpus.of_speaker(recipe.speaker) if recipe.speaker else corpus

    def remembered(self, inputs: object, compute: Callable[[Path], T]) -> T:
        """`compute` gets a scratch folder that lasts until it has returned."""
        scratch = self.work / hashlib.sha256(msgspec.json.encode(inputs)).hexdigest()[:16]
        path = scratch.with_suffix(".json")
        if not path.exists():
            path.write_bytes(msgspec.json.encode({"inputs": inputs, "result": compute(scratch)}))
            shutil.rmtree(scratch, ignore_errors=True)
        result: T = json.loads(path.read_bytes())["result"]
        return result

    def accuracy(
        self, recipe: Recipe, split: str, corpus: Corpus | None = None, variant: str = ""
    ) -> str:
        """Train, export and evaluate, as the commands do. `variant` names a changed corpus."""

        def measure(scratch: Path) -> float:
            report(f"training {msgspec.json.encode(recipe.model).decode()}")
            data = corpus or self.corpus(recipe)
            train(recipe, data, scratch / "run")
            self.export(scratch / "run", scratch / "model")
            return (
                evaluate(scratch / "model", data, split, ["transcript"])
                .scores["transcript"]
                .accuracy
            )

        return f"{100 * self.remembered([recipe, split, variant], measure):.1f}"


def markdown(title: str, note: str, header: list[str], rows: list[list[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))
    return f"## {title}\n\n{note}\n\n{''.join(lines)}"
