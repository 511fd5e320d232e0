"""From a recipe and a corpus to a finished run."""

import hashlib
from pathlib import Path

import msgspec

from stream_tagger import turns
from stream_tagger.errors import StreamTaggerError
from stream_tagger_training.corpora.corpus import Corpus, Row
from stream_tagger_training.recipe import NaiveBayes, Recipe, StackedLstm, Streaming, TfIdf
from stream_tagger_training.run import Fitted, Reference, Run, save_run

_REFERENCE_EVENTS = 150


def train(recipe: Recipe, corpus: Corpus, folder: Path, corpora: Path = Path()) -> None:
    """Train in `folder`, going on from its checkpoints if it has any.

    `corpora` is the folder that holds the archives of the recipe's `sources`.
    """
    _claim(folder, recipe, corpus)
    credit, licence = corpus.credit, corpus.licence
    if not isinstance(recipe.model, Streaming) or recipe.model.teacher:
        corpus = corpus.without_context()
    # Each kind is imported when needed, because torch and gensim take seconds to load.
    match recipe.model:
        case Streaming():
            from stream_tagger_training.streaming import correction, start, training

            settings = start.with_shape_of_origin(recipe.model)
            recipe = msgspec.structs.replace(recipe, model=settings)
            if settings.rehearsed_calls:
                fitted = correction.correct(settings, corpus, recipe.seed, folder)
            else:
                fitted = training.train(settings, corpus, corpora, recipe.seed, folder)
            credit, licence = start.provenance(settings, corpus)
        case StackedLstm():
            from stream_tagger_training.papers import stacked_lstm

            fitted = stacked_lstm.train(recipe.model, corpus, recipe.seed, folder)
        case NaiveBayes():
            from stream_tagger_training.papers import naive_bayes

            fitted = naive_bayes.train(recipe.model, corpus)
        case TfIdf():
            from stream_tagger_training.papers import tf_idf

            fitted = tf_idf.train(recipe.model, corpus, recipe.seed)
    rows = [row for call in corpus.splits["dev"] for row in call.utterances()][:_REFERENCE_EVENTS]
    references = [_reference(fitted, rows, split) for split in (False, True)]
    save_run(
        folder, Run(recipe, credit, licence, corpus.tags, fitted.words, references), fitted.weights
    )


def _reference(fitted: Fitted, rows: list[Row], split: bool) -> Reference:
    size = 3 if split else 1
    texts = [" ".join(row.text for row in rows[i : i + size]) for i in range(0, len(rows), size)]
    later = (turns.SAME, turns.CHANGED, turns.CHANGED, turns.UNNAMED)
    kinds = [turns.OPENS] + [later[i % len(later)] for i in range(len(texts) - 1)]
    outputs = fitted.predict(texts, kinds, split)
    return Reference(texts, kinds, split, outputs.reshape(len(outputs), -1).tolist())


def _claim(folder: Path, recipe: Recipe, corpus: Corpus) -> None:
    """Never resume from checkpoints that another recipe or other data made."""
    digest = hashlib.sha256(msgspec.json.encode([recipe, corpus.tags, corpus.splits])).hexdigest()
    stamp = folder / "inputs.sha256"
    if stamp.exists() and stamp.read_text() != digest and any(folder.glob("*.pt")):
        raise StreamTaggerError(
            f"{folder} holds checkpoints of another recipe or other data: "
            "delete it, or choose another --out"
        )
    folder.mkdir(parents=True, exist_ok=True)
    stamp.write_text(digest)
