"""What each kind of model gains over the majority class on a small corpus in another language."""

import random
from collections import Counter
from dataclasses import replace

import msgspec

from stream_tagger_training.corpora.corpus import Conversation, Corpus
from stream_tagger_training.papers.results import Results, markdown
from stream_tagger_training.recipe import Recipe, StackedLstm, Vectors, load_recipe

_SIZES = (500, 2000, None)


def table(results: Results) -> str:
    fine_tune = load_recipe("fine-tune")
    models = {
        "naive-bayes": load_recipe("naive-bayes").model,
        "tf-idf-svm": load_recipe("tf-idf-svm").model,
        "stacked LSTM, 2 layers": StackedLstm(
            Vectors(size=75), layers=2, batch_size=32, epochs=20, patience=3
        ),
        "custom (the default)": load_recipe("custom").model,
        "--from calls": msgspec.structs.replace(fine_tune.model, start_from="calls"),
    }
    whole = results.corpus(Recipe(corpus="dihana", model=fine_tune.model))
    corpora = {size: _with_utterances(whole, size) for size in _SIZES}
    rows = [["majority class", *map(_majority, corpora.values())]]
    for name, model in models.items():
        recipe = Recipe(corpus="dihana", model=model)
        rows.append(
            [
                name,
                *(
                    results.accuracy(recipe, "test", part, str(size))
                    for size, part in corpora.items()
                ),
            ]
        )
    sizes = [f"{size or len(whole.act_numbers(whole.splits['train'])):,}" for size in _SIZES]
    note = (
        "Test accuracy on both parties' turns, by the number of training utterances. "
        "Dev is an eighth of that."
    )
    return markdown("Small data: DIHANA", note, ["recipe", *sizes], rows)


def _with_utterances(corpus: Corpus, size: int | None) -> Corpus:
    def some(calls: list[Conversation], wanted: int) -> list[Conversation]:
        chosen = []
        for call in random.Random(0).sample(calls, len(calls)):
            if wanted > 0:
                chosen.append(Conversation(call.id, call.rows[:wanted]))
                wanted -= len(call.rows)
        return chosen

    if size is None:
        return corpus
    smaller = {
        "train": some(corpus.splits["train"], size),
        "dev": some(corpus.splits["dev"], size // 8),
    }
    return replace(corpus, splits=corpus.splits | smaller)


def _majority(corpus: Corpus) -> str:
    [(act, _)] = Counter(corpus.act_numbers(corpus.splits["train"]).tolist()).most_common(1)
    return f"{100 * (corpus.act_numbers(corpus.splits['test']) == act).mean():.1f}"
