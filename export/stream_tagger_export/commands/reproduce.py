from pathlib import Path

import click

from stream_tagger_export.commands import options

_TABLES = (
    *(f"khanpour-{n}" for n in range(1, 7)),
    *(f"grau-{n}" for n in range(2, 5)),
    "small-data",
)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(epilog=f"Tables: {', '.join(_TABLES)}, or all.")
@click.argument(
    "tables", nargs=-1, required=True, type=click.Choice([*_TABLES, "all"]), metavar="TABLE..."
)
@click.option(
    "--out",
    default="runs/papers",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where tables, plots and finished rows go.",
)
@click.option(
    "--sweep-utterances",
    default=30_000,
    type=click.IntRange(1),
    metavar="N",
    help="The training budget of Khanpour's tables 1 to 4.",
)
@click.option(
    "--sweep-epochs", default=3, type=click.IntRange(1), metavar="N", help="And its epochs."
)
@click.option("--wikipedia", type=_FILE, help="A pages-articles dump, to train vectors on.")
@click.option("--google-news", type=_FILE, help="Google News vectors, in word2vec format.")
@click.option("--glove", type=_FILE, help="GloVe vectors of 300 dimensions.")
@options.corpora
def reproduce(
    tables: tuple[str, ...],
    out: Path,
    sweep_utterances: int,
    sweep_epochs: int,
    wikipedia: Path | None,
    google_news: Path | None,
    glove: Path | None,
    corpora: Path,
) -> None:
    """Rerun the papers' tables, and write our figures beside theirs.

    Run the same command again to resume after a stop.
    """
    from stream_tagger_export.export import export
    from stream_tagger_training.papers import grau_tables, small_data_table
    from stream_tagger_training.papers.khanpour_tables import KhanpourTables
    from stream_tagger_training.papers.results import Results

    results = Results(out, corpora, export)
    files = {"wikipedia": wikipedia, "word2vec": google_news, "glove": glove}
    khanpour = KhanpourTables(
        results, {s: path for s, path in files.items() if path}, sweep_utterances, sweep_epochs
    )
    for name in _TABLES if "all" in tables else tables:
        match name.split("-"):
            case "khanpour", number:
                text = khanpour.table(int(number))
            case "grau", number:
                text = grau_tables.table(int(number), results)
            case _:
                text = small_data_table.table(results)
        (out / f"{name}.md").write_text(text, encoding="utf-8")
        click.echo(text)
