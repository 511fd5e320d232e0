from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from stream_tagger.bundle import DEFAULT_MODEL, locate, read_metadata
from stream_tagger.cli.options import note_licence, setting
from stream_tagger_export.commands import options

if TYPE_CHECKING:
    from stream_tagger_training.corpora.corpus import Corpus

_REAL_CALLS = "service-calls"


@click.command()
@setting(
    "--model",
    multiple=True,
    default=[DEFAULT_MODEL],
    type=click.Path(),
    metavar="NAME|DIR",
    help="A bundled model or a bundle folder. Give it twice to compare two.",
)
@click.option(
    "--corpus",
    "corpus_name",
    metavar="NAME",
    show_default="the first model's own",
    help=f"calls, swda, mrda, mrda-full, dihana or {_REAL_CALLS}.",
)
@options.own_data
@click.option(
    "--split",
    type=click.Choice(["train", "dev", "test", "all"]),
    show_default="test, or all of a table of corrections",
    help="Which conversations to score; `all` is for a table that the model never saw.",
)
@click.option(
    "--condition",
    "conditions",
    multiple=True,
    type=click.Choice(["transcript", "bare", "asr", "turns", "bare-turns"]),
    show_default="all that the data allows",
    help="How the text is given to the model. The decisions are scored with bare-turns.",
)
@click.option(
    "--reset-state",
    is_flag=True,
    help="Start every event from a fresh state, to see what context is worth.",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a self-contained report on the last model.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each model's scores as a JSON line.")
@click.option("--record", is_flag=True, help="Store the accuracies in the bundle's metadata.")
@options.corpora
def evaluate(
    model: tuple[str, ...],
    corpus_name: str | None,
    data: Path | None,
    groups: dict[str, str],
    split: str | None,
    conditions: tuple[str, ...],
    reset_state: bool,
    html: Path | None,
    as_json: bool,
    record: bool,
    corpora: Path,
) -> None:
    """Score a model through the engine that serves it, or compare models."""
    from stream_tagger_training import evaluation
    from stream_tagger_training.corpora import load_corpus
    from stream_tagger_training.evaluation import comparison, text_report

    for name in model:
        note_licence(name)
    if corpus_name == _REAL_CALLS:
        return _score_real_calls(model, corpora, as_json)
    recipe = read_metadata(locate(model[0])).recipe
    corpus_name = corpus_name or recipe.get("corpus")
    asr_archive = None
    if data:
        corpus = _read_table(data, groups, model[-1], split)
        split = split or ("test" if corpus.splits["train"] else "all")
    elif corpus_name:
        corpus = load_corpus(corpus_name, corpora)
        asr_archive = corpora / "swda-asr.zip" if corpus_name == "swda" else None
    else:
        raise click.UsageError("this model was trained on a table of your own: give it as --data")
    if speaker := recipe.get("speaker"):
        corpus = corpus.of_speaker(speaker)

    results = [
        evaluation.evaluate(name, corpus, split or "test", conditions, asr_archive, reset_state)
        for name in model
    ]
    if as_json:
        for result in results:
            click.echo(msgspec.json.encode(result.summary()))
    elif len(results) > 1:
        comparison.show(results)
    else:
        text_report.show(results[0], details=True)
    if html:
        from stream_tagger_training.evaluation import html_report

        html.write_text(html_report.render(results[-1]), encoding="utf-8")
    if record:
        from stream_tagger_export.export import record_scores

        for name, result in zip(model, results, strict=True):
            record_scores(locate(name), result)
    return None


def _read_table(path: Path, groups: dict[str, str], model: str, split: str | None) -> "Corpus":
    """A model that was trained on a table is scored on that table's own split."""
    from stream_tagger_training import corrections
    from stream_tagger_training.corpora import own_table

    metadata = read_metadata(locate(model))
    groups = {tag.act: tag.group for tag in metadata.tags} | groups
    if not metadata.recipe.get("corpus"):
        return own_table.read(path, groups, whole=split == "all")
    table = own_table.read(path, groups, whole=split in ("all", None))
    if corrections.uses_acts_of(table, model):
        return corrections.as_corrections(table, model)
    return table


def _score_real_calls(models: tuple[str, ...], corpora: Path, as_json: bool) -> None:
    from stream_tagger_training.evaluation import text_report
    from stream_tagger_training.evaluation.real_calls import score_real_calls

    scores = [score_real_calls(model, corpora) for model in models]
    if as_json:
        for model, figures in zip(models, scores, strict=True):
            click.echo(msgspec.json.encode({"model": model, "figures": figures}))
        return
    columns = [dict(text_report.figures(figures)) for figures in scores]
    text_report.show_table(text_report.side_by_side(models, columns))
