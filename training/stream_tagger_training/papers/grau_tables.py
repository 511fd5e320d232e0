"""Tables 2 to 4 and figures 3 and 4 of Grau et al. 2004."""

from itertools import product
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import KFold

from stream_tagger_training.corpora.corpus import Corpus, texts_of
from stream_tagger_training.papers.naive_bayes import Estimates, counts_by_act
from stream_tagger_training.papers.ngrams import Ngrams
from stream_tagger_training.papers.results import Results, markdown
from stream_tagger_training.progress import bar
from stream_tagger_training.recipe import Features, NaiveBayes, load_recipe

_ORDERS = range(1, 6)
_SYSTEMS: dict[str, tuple[Literal["laplace", "witten-bell"], Literal["learned", "uniform"]]] = {
    "Witten-Bell": ("witten-bell", "learned"),
    "Witten-Bell, uniform": ("witten-bell", "uniform"),
    "Laplace": ("laplace", "learned"),
    "Laplace, uniform": ("laplace", "uniform"),
}
_PUBLISHED = {
    2: "64.7 41.2 62.1 62.4  64.2 48.7 63.5 65.6  61.9 49.1 64.5 66.0  "
    "59.8 48.1 65.2 65.7  53.1 47.0 64.9 65.4",
    3: "55.8 27.2 54.9 50.4  52.1 29.5 55.7 55.6  48.1 28.9 55.7 55.7  "
    "45.5 28.3 56.6 55.3  38.3 27.9 56.4 54.8",
    4: "88.6 79.7 86.5 86.3  89.5 81.4 86.9 87.3  83.4 81.2 86.2 86.1  "
    "80.9 78.9 84.6 85.4  80.6 78.0 84.2 85.0",
}
_TITLES = {
    2: "Switchboard",
    3: "Switchboard with a stoplist",
    4: "DIHANA user turns (the paper: Basurde)",
}
_FIGURES = {2: 3, 4: 4}


def cross_validate(corpus: Corpus, features: Features) -> list[list[float]]:
    """Give the accuracy of each system at each order, over five folds of whole conversations.

    The folds come from the train and dev splits, so nothing is trained on a test split.
    """
    calls = corpus.splits["train"] + corpus.splits["dev"]
    right = np.zeros((len(_ORDERS), len(_SYSTEMS)))
    for fold in bar(list(KFold(5, shuffle=True, random_state=0).split(calls)), "folds"):
        train, held_out = ([calls[number] for number in numbers] for numbers in fold)
        ngrams = Ngrams(msgspec.structs.replace(features, order=max(_ORDERS)), texts_of(train))
        acts, expected = corpus.act_numbers(train), corpus.act_numbers(held_out)
        by_act = counts_by_act(ngrams.training_counts, acts, len(corpus.tags))
        counts = ngrams.count(texts_of(held_out))
        for order, (column, (smoothing, prior)) in product(_ORDERS, enumerate(_SYSTEMS.values())):
            width = ngrams.columns_up_to(order)
            estimates = Estimates(NaiveBayes(features, smoothing, prior), by_act[:width], acts)
            right[order - 1, column] += np.sum(
                estimates.logits(counts[:, :width]).argmax(1) == expected
            )
    accuracies: list[list[float]] = (right / len(corpus.act_numbers(calls))).tolist()
    return accuracies


def table(number: int, results: Results) -> str:
    recipe = load_recipe("grau-dihana" if number == 4 else "grau-swda")
    assert isinstance(recipe.model, NaiveBayes)
    features = msgspec.structs.replace(
        recipe.model.features, stoplist="english" if number == 3 else []
    )
    ours = 100 * np.array(
        results.remembered(
            [recipe.corpus, features], lambda _: cross_validate(results.corpus(recipe), features)
        )
    )
    theirs = np.array(_PUBLISHED[number].split(), float).reshape(ours.shape)
    rows = [
        [str(n), *(f"{a:.1f} ({b:.1f})" for a, b in zip(ours[n - 1], theirs[n - 1], strict=True))]
        for n in _ORDERS
    ]
    text = markdown(
        f"Grau table {number}: {_TITLES[number]}",
        "Ours, with the paper's in brackets.",
        ["n", *_SYSTEMS],
        rows,
    )
    if number not in _FIGURES:
        return text
    name = f"grau-figure-{_FIGURES[number]}.png"
    _plot(ours.tolist(), theirs.tolist(), _TITLES[number], results.folder / name)
    return f"{text}\n![Accuracy against n-gram order]({name})\n"


def _plot(ours: list[list[float]], theirs: list[list[float]], title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for column, system in enumerate(_SYSTEMS):
        axes.plot(_ORDERS, [row[column] for row in ours], f"C{column}o-", label=system)
        axes.plot(_ORDERS, [row[column] for row in theirs], f"C{column}:")
    axes.set(
        title=f"{title}\nsolid: ours; dotted: the paper",
        xlabel="n",
        ylabel="accuracy (%)",
        xticks=_ORDERS,
    )
    figure.legend(loc="outside right center")
    figure.savefig(path, dpi=90)
