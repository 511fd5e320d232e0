"""Tables 1 to 6 of Khanpour et al. 2016."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stream_tagger_training.corpora.corpus import texts_of
from stream_tagger_training.papers.results import Results, markdown
from stream_tagger_training.recipe import StackedLstm, Vectors, load_recipe
from stream_tagger_training.vectors import keyed_vectors, words_of

_SIZES = (75, 150, 300)
_NOT_RUN = "not run"
_RESOURCES = {
    "wikipedia": ("word2vec, Wikipedia", (70.73, 71.85, 70.77)),
    "word2vec": ("word2vec, Google News", (71.26, 71.39, 71.32)),
    "glove": ("GloVe, Common Crawl", (69.28, 69.71, 69.40)),
    "corpus": ("word2vec, the training split", ("", "", "")),
    "random": ("random", ("", "", "")),
}
# The setting that is swept, those held meanwhile, and the paper's accuracy for each value.
_SWEEPS: dict[int, tuple[str, dict[str, Any], dict[Any, float]]] = {
    2: (
        "decay_rate",
        {"dropout": 0.5},
        {
            0.1: 70.76,
            0.2: 70.79,
            0.3: 70.87,
            0.4: 71.32,
            0.5: 71.85,
            0.6: 71.9,
            0.7: 71.95,
            0.8: 70.95,
        },
    ),
    3: ("dropout", {}, {0.5: 71.95, 0.4: 72.01, 0.3: 72.05, 0.2: 72.15, 0.1: 72.55, 0.0: 73.29}),
    4: ("layers", {}, {2: 73.29, 5: 73.61, 10: 73.92, 15: 72.9}),
}
_FINALS = {
    5: (
        "swda",
        {
            "khanpour-swda": "80.1",
            "khanpour-rnn": "",
            "tf-idf-naive-bayes": "47.3",
            "tf-idf-svm": "",
            "tf-idf-random-forest": "",
        },
    ),
    6: (
        "mrda",
        {
            "khanpour-mrda": "86.8",
            "khanpour-rnn": "",
            "tf-idf-naive-bayes": "",
            "tf-idf-svm": "",
            "tf-idf-random-forest": "74.6",
        },
    ),
}


@dataclass(frozen=True)
class KhanpourTables:
    results: Results
    vector_files: dict[str, Path]
    """The large public resources that are at hand, by their `source` in a recipe."""
    sweep_utterances: int
    sweep_epochs: int

    def table(self, number: int) -> str:
        title = f"Khanpour table {number}"
        budget = (
            f"SwDA dev accuracy after up to {self.sweep_epochs} epochs "
            f"on {self.sweep_utterances:,} utterances."
        )
        if number == 1:
            return markdown(
                f"{title}: word vectors",
                budget,
                ["vectors", "size", "ours", "paper"],
                list(self._vector_rows()),
            )
        if number in _SWEEPS:
            swept, held, published = _SWEEPS[number]
            rows = [
                [str(v), self._sweep(**held, **{swept: v}), f"{paper:.2f}"]
                for v, paper in published.items()
            ]
            return markdown(
                f"{title}: {swept.replace('_', ' ')}", budget, [swept, "ours", "paper"], rows
            )
        corpus, published_finals = _FINALS[number]
        rows = [
            [name, self._final(name, corpus), paper] for name, paper in published_finals.items()
        ]
        note = "Test accuracy, transcript condition, trained on the whole training split."
        return markdown(f"{title}: {corpus}", note, ["recipe", "ours", "paper"], rows)

    def _vector_rows(self) -> Iterator[list[str]]:
        for source, (name, published) in _RESOURCES.items():
            at_hand = source in ("corpus", "random", *self.vector_files)
            for size, paper in zip(_SIZES, published, strict=True):
                ours = (
                    self._sweep(source, size, dropout=0.5, decay_rate=0.5) if at_hand else _NOT_RUN
                )
                yield [name, str(size), ours, f"{paper:.2f}" if isinstance(paper, float) else ""]

    def _sweep(self, source: str = "", size: int = 150, **settings: Any) -> str:
        vectors = self._vectors("swda", source, size)
        budget = {"utterances": self.sweep_utterances, "epochs": self.sweep_epochs}
        model = StackedLstm(vectors, **{"layers": 2, **budget, **settings})
        return self.results.accuracy(replace(load_recipe("khanpour-swda"), model=model), "dev")

    def _final(self, name: str, corpus: str) -> str:
        recipe = replace(load_recipe(name), corpus=corpus)
        if isinstance(recipe.model, StackedLstm):
            recipe = replace(
                recipe, model=replace(recipe.model, vectors=self._vectors(corpus, "", 150))
            )
        return self.results.accuracy(recipe, "test")

    def _vectors(self, corpus: str, source: Any, size: int) -> Vectors:
        """Train word2vec once for all the rows that use it. By default use Wikipedia, if given."""
        source = source or ("wikipedia" if "wikipedia" in self.vector_files else "corpus")
        vectors = Vectors(source, str(self.vector_files.get(source, "")), size)
        if source not in ("corpus", "wikipedia"):
            return vectors
        path = self.results.work / f"{corpus if source == 'corpus' else source}-{size}.bin"
        if not path.exists():
            calls = self.results.corpus(load_recipe(f"khanpour-{corpus}")).splits["train"]
            unfinished = path.with_suffix(".part")
            keyed_vectors(vectors, words_of(texts_of(calls)), 1).save_word2vec_format(
                str(unfinished), binary=True
            )
            unfinished.replace(path)
        return Vectors("word2vec", str(path), size)
