from pathlib import Path

import click
import msgspec

from stream_tagger.cli import options


@click.command()
@click.option(
    "--recipe",
    metavar="NAME|FILE",
    show_default="custom, with --data",
    help="A built-in recipe, such as swda or naive-bayes, or a TOML file.",
)
@options.own_data
@click.option(
    "--from",
    "origin",
    metavar="NAME|DIR",
    help="Start from this model's weights, and inherit its licence.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The bundle folder to write. Checkpoints go beside it, in OUT.run.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), help="Use this seed in place of the recipe's."
)
@options.corpora
def train(
    recipe: str | None,
    data: Path | None,
    groups: dict[str, str],
    origin: str | None,
    out: Path,
    seed: int | None,
    corpora: Path,
) -> None:
    """Train a model, export it and score it.

    Run the same command again to resume after a stop. With --data, conversations are split 80/10/10
    into train, dev and test, unless the table has a `split` column.
    """
    from stream_tagger_export.export import export, record_scores
    from stream_tagger_training import train as training
    from stream_tagger_training.corpora import load_corpus, own_table
    from stream_tagger_training.evaluation import evaluate, text_report
    from stream_tagger_training.recipe import Streaming, load_recipe

    if not (recipe or data):
        raise click.UsageError("give --data with your own table, or a --recipe that names a corpus")
    chosen = load_recipe(recipe or ("fine-tune" if origin else "custom"))
    if seed is not None:
        chosen = msgspec.structs.replace(chosen, seed=seed)
    if origin:
        if not isinstance(chosen.model, Streaming):
            raise click.UsageError("--from needs a streaming recipe")
        chosen = msgspec.structs.replace(
            chosen, model=msgspec.structs.replace(chosen.model, start_from=origin)
        )
    if data:
        chosen = msgspec.structs.replace(chosen, corpus="")
        corpus = own_table.read(data, groups)
    elif chosen.corpus:
        corpus = load_corpus(chosen.corpus, corpora)
    else:
        raise click.UsageError(f"the recipe {recipe} names no corpus: give --data")
    if chosen.speaker:
        corpus = corpus.of_speaker(chosen.speaker)

    run = out.resolve().with_name(out.resolve().name + ".run")
    training.train(chosen, corpus, run)
    export(run, out)
    # A public test split is for a model that is already chosen, so `evaluate` has to ask for it.
    result = evaluate(out, corpus, "test" if data else "dev", ["transcript", "bare"])
    record_scores(out, result)
    text_report.show(result, details=False)
    click.echo(f"wrote {out}: try stream-tagger tag --model {out} FILE")
