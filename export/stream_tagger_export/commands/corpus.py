from pathlib import Path

import click

from stream_tagger_export.commands import options


@click.command()
@click.argument(
    "names",
    nargs=-1,
    type=click.Choice(["swda", "mrda", "dihana", "ami", "nlupp", "clinc", "multidogo"]),
)
@click.option(
    "--from",
    "source",
    metavar="PATH|URL",
    help="Take one corpus from this archive, folder or address.",
)
@options.corpora
def corpus(names: tuple[str, ...], source: str | None, corpora: Path) -> None:
    """Download public corpora, or list those that are here."""
    from stream_tagger_training.download import ADDRESSES, fetch

    if source and len(names) != 1:
        raise click.UsageError("--from needs the name of exactly one corpus")
    for name in names:
        fetched = fetch(name, source, corpora)
        sizes = ", ".join(f"{len(calls)} {split}" for split, calls in fetched.splits.items())
        click.echo(
            f"{name}: {sizes} conversations\n  {fetched.credit}\n  licence: {fetched.licence}"
        )
    for name in () if names else ADDRESSES:
        path = corpora / f"{name}.zip"
        click.echo(
            f"{name:11}{path if path.is_file() else f'missing: run stream-tagger corpus {name}'}"
        )
