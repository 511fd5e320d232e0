"""What a user gains from correcting turns, on a corpus that `calls` has never seen.

SwDA's training calls stand in for the user's transcripts, and its groups for their corrections.
The corrected models are scored on SwDA's dev calls and thrown away.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stream_tagger import Label, Tagger
from stream_tagger.review import Shortlist
from stream_tagger_training.corpora import load_corpus
from stream_tagger_training.corpora.corpus import NON_VERBAL, Corpus, bare
from stream_tagger_training.evaluation import evaluate

_TRANSCRIBED_CALLS = 60


def excerpts(corpus: Corpus, count: int, by_review: bool) -> list[tuple[Label, ...]]:
    """Choose `count` turns, each after two of context. A label's `meta` is its right group."""
    groups = {tag.act: tag.group for tag in corpus.tags}
    events = [
        {"conversation_id": call.id, "speaker": row.speaker, "text": text, "meta": groups[row.act]}
        for call in random.Random(0).sample(corpus.splits["train"], _TRANSCRIBED_CALLS)
        for row in call.utterances()
        if row.act != NON_VERBAL and (text := bare(row.text))
    ]
    labels = Tagger(split=False).tag_many(events)
    if by_review:
        shortlist = Shortlist()
        for label in labels:
            shortlist.add(label)
        return [(*each.context, each.label) for each in shortlist.best(count)]
    ends = random.Random(0).sample(range(3, len(labels)), count)
    return [tuple(labels[end - 3 : end]) for end in ends]


def rows(chosen: list[tuple[Label, ...]]) -> list[list[str]]:
    return [
        [str(number), str(label.speaker), label.text or "", label.meta * (label is turns[-1])]
        for number, turns in enumerate(chosen)
        for label in turns
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds swda.zip")
    parser.add_argument("--turns", type=int, nargs="+", default=[50, 200, 1000])
    options = parser.parse_args()
    corpus = load_corpus("swda", options.corpora)

    def accuracy(model: str | Path) -> str:
        return f"{100 * evaluate(model, corpus, 'dev', ['bare']).scores['bare'].group_accuracy:.1f}"

    print("| corrected turns | chosen by `review` | chosen at random |\n| --- | --- | --- |")
    print(f"| 0 | {accuracy('calls')} | |")
    for count in options.turns:
        cells = []
        for by_review in (True, False):
            chosen = excerpts(corpus, count, by_review)
            wrong = sum(turns[-1].group != turns[-1].meta for turns in chosen) / count
            with tempfile.TemporaryDirectory() as folder:
                table, model = Path(folder, "table.csv"), Path(folder, "model")
                with table.open("w", newline="", encoding="utf-8") as file:
                    header = ["conversation_id", "speaker", "text", "act"]
                    csv.writer(file).writerows([header, *rows(chosen)])
                began = time.monotonic()
                command = "train", "--from", "calls", "--data", table, "--out", model
                subprocess.run(
                    [sys.executable, "-m", "stream_tagger", *command],
                    check=True,
                    capture_output=True,
                )
                seconds = time.monotonic() - began
                cells.append(f"{accuracy(model)} ({wrong:.0%} were wrong; {seconds:.0f} s)")
        print(f"| {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
