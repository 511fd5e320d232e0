from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from stream_tagger.bundle import locate, read_metadata
from stream_tagger.cli.options import note_licence
from stream_tagger_export.commands import options

if TYPE_CHECKING:
    from stream_tagger_training.corpora.corpus import Corpus
    from stream_tagger_training.recipe import Recipe


@click.command()
@click.option(
    "--recipe",
    metavar="NAME|FILE",
    show_default="custom, with --data",
    help="A built-in recipe, such as calls or naive-bayes, or a TOML file.",
)
@options.own_data
@click.option(
    "--from",
    "origin",
    metavar="NAME|DIR",
    help="Correct this model, or start from its weights. The result inherits its licence.",
)
@click.option(
    "--new-head",
    is_flag=True,
    help="With --from, learn only the table's acts even if the model knows some of them.",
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
    new_head: bool,
    out: Path,
    seed: int | None,
    corpora: Path,
) -> None:
    """Train or correct a model, export it and score it.

    With --from, a table that uses the model's acts or groups corrects it, and the model keeps all
    else that it knows. Any other table is split 80/10/10 into train, dev and test conversations,
    unless it has a `split` column. Run the same command again to resume after a stop.
    """
    from stream_tagger_training import corrections
    from stream_tagger_training.corpora import own_table
    from stream_tagger_training.recipe import Streaming, load_recipe

    if not (recipe or data):
        raise click.UsageError("give --data with your own table, or a --recipe that names a corpus")
    table = None
    if origin:
        note_licence(origin)
        if locate(origin).resolve() == out.resolve():
            raise click.UsageError("--out would overwrite the model of --from: give another folder")
        if data and not new_head:
            table = own_table.read(data, groups, whole=True)
            table = table if corrections.uses_acts_of(table, origin) else None
    chosen = load_recipe(recipe or ("correct" if table else "fine-tune" if origin else "custom"))
    if seed is not None:
        chosen = msgspec.structs.replace(chosen, seed=seed)
    if origin:
        if not isinstance(chosen.model, Streaming):
            raise click.UsageError("--from needs a streaming recipe")
        settings = msgspec.structs.replace(chosen.model, start_from=origin)
        if table:
            calls = settings.rehearsed_calls or _default_rehearsal()
            settings = msgspec.structs.replace(settings, rehearsed_calls=calls)
        chosen = msgspec.structs.replace(chosen, model=settings)
    if origin and table:
        _correct(chosen, corrections.as_corrections(table, origin), origin, out)
    else:
        _train(chosen, data, groups, origin, out, corpora)
    click.echo(f"wrote {out}: try stream-tagger tag --model {out} FILE")


def _default_rehearsal() -> int:
    from stream_tagger_training.recipe import Streaming, load_recipe

    settings = load_recipe("correct").model
    assert isinstance(settings, Streaming)
    return settings.rehearsed_calls


def _fit_and_export(recipe: "Recipe", corpus: "Corpus", out: Path, corpora: Path = Path()) -> None:
    from stream_tagger_export.export import export
    from stream_tagger_training import train as training

    run = out.resolve().with_name(out.resolve().name + ".run")
    training.train(recipe, corpus, run, corpora)
    export(run, out)


def _train(
    recipe: "Recipe",
    data: Path | None,
    groups: dict[str, str],
    origin: str | None,
    out: Path,
    corpora: Path,
) -> None:
    from stream_tagger_export.export import record_scores
    from stream_tagger_training.corpora import load_corpus, own_table
    from stream_tagger_training.evaluation import comparison, evaluate, text_report

    if data:
        if origin:
            click.echo(
                f"training a new head for the table's own tag set: the result will know its acts "
                f"only, and none of those of {origin}"
            )
        recipe = msgspec.structs.replace(recipe, corpus="")
        corpus = own_table.read(data, groups)
    elif recipe.corpus:
        corpus = load_corpus(recipe.corpus, corpora)
    else:
        raise click.UsageError("the recipe names no corpus: give --data")
    if recipe.speaker:
        corpus = corpus.of_speaker(recipe.speaker)
    _fit_and_export(recipe, corpus, out, corpora)
    # A public test split is for a model that is already chosen, so `evaluate` has to ask for it.
    split, conditions = "test" if data else "dev", ["transcript", "bare"]
    result = evaluate(out, corpus, split, conditions)
    record_scores(out, result)
    text_report.show(result, details=False)
    if origin and data:
        comparison.show([evaluate(origin, corpus, split, conditions), result], listed=())


def _correct(recipe: "Recipe", table: "Corpus", origin: str, out: Path) -> None:
    from stream_tagger_training.corpora import load_corpus
    from stream_tagger_training.evaluation import comparison, evaluate

    before = read_metadata(locate(origin))
    added = ", ".join(f"{tag.act} (group {tag.group})" for tag in table.tags[len(before.tags) :])
    click.echo(
        f"correcting {origin}: it keeps its {len(before.tags)} acts and its decisions"
        + (f", and gains {added}" if added else "")
    )
    name = before.name.removesuffix("-corrected")[:54] + "-corrected"
    # Its general behaviour is that of the model it came from, so it is scored as that one is.
    recipe = msgspec.structs.replace(recipe, name=name, corpus=before.recipe.get("corpus", ""))
    rows = table.splits["test"]
    _fit_and_export(recipe, replace(table, splits={"train": rows, "dev": rows, "test": []}), out)

    click.secho("\nYour rows", bold=True)
    results = [evaluate(model, table, "all", ["transcript"]) for model in (origin, out)]
    comparison.show(results, listed=("mended", "broken", "still wrong"))
    click.secho("General behaviour", bold=True)
    general = load_corpus("calls", Path())
    comparison.show([evaluate(model, general, "test", ["bare-turns"]) for model in (origin, out)])
