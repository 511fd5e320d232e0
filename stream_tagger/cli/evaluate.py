from pathlib import Path

import click
import msgspec

from stream_tagger.bundle import locate, read_metadata
from stream_tagger.cli import options


@click.command()
@options.model
@click.option(
    "--corpus",
    "corpus_name",
    metavar="NAME",
    show_default="the model's own",
    help="swda, mrda, mrda-full or dihana.",
)
@options.own_data
@click.option(
    "--split",
    type=click.Choice(["train", "dev", "test", "all"]),
    default="test",
    help="Which conversations to score; `all` is for a table that the model never saw.",
)
@click.option(
    "--condition",
    "conditions",
    multiple=True,
    type=click.Choice(["transcript", "bare", "asr", "turns", "bare-turns"]),
    show_default="all that the data allows",
    help="How the text is given to the model.",
)
@click.option(
    "--reset-state",
    is_flag=True,
    help="Start every event from a fresh state, to see what context is worth.",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a self-contained report.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@click.option("--record", is_flag=True, help="Store the accuracies in the bundle's metadata.")
@options.corpora
def evaluate(
    model: str,
    corpus_name: str | None,
    data: Path | None,
    groups: dict[str, str],
    split: str,
    conditions: tuple[str, ...],
    reset_state: bool,
    html: Path | None,
    as_json: bool,
    record: bool,
    corpora: Path,
) -> None:
    """Score a model through the engine that serves it."""
    from stream_tagger_training import evaluation
    from stream_tagger_training.corpora import load_corpus, own_table
    from stream_tagger_training.evaluation import text_report

    metadata = read_metadata(locate(model))
    corpus_name = corpus_name or metadata.recipe.get("corpus")
    asr_archive = None
    if data:
        corpus = own_table.read(
            data, {t.act: t.group for t in metadata.tags} | groups, whole=split == "all"
        )
    elif corpus_name:
        corpus = load_corpus(corpus_name, corpora)
        asr_archive = corpora / "swda-asr.zip" if corpus_name == "swda" else None
    else:
        raise click.UsageError("this model was trained on a table of your own: give it as --data")
    if speaker := metadata.recipe.get("speaker"):
        corpus = corpus.of_speaker(speaker)

    result = evaluation.evaluate(model, corpus, split, conditions, asr_archive, reset_state)
    if as_json:
        click.echo(msgspec.json.encode(result.summary()))
    else:
        text_report.show(result, details=True)
    if html:
        from stream_tagger_training.evaluation import html_report

        html.write_text(html_report.render(result), encoding="utf-8")
    if record:
        from stream_tagger_export.export import record_scores

        record_scores(locate(model), result)
