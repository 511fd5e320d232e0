import click
import msgspec

from stream_tagger.bundle import DEFAULT_MODEL, bundled_names, read_bundle


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME|DIR]...")
@click.option(
    "--json", "as_json", is_flag=True, help="Write each model's whole metadata as a line of JSON."
)
def models(names: tuple[str, ...], as_json: bool) -> None:
    """Show the bundled models, or the given ones: corpus, licence and scores."""
    for name in names or sorted(bundled_names(), key=lambda name: name != DEFAULT_MODEL):
        bundle = read_bundle(name)
        metadata = bundle.metadata
        if as_json:
            click.echo(msgspec.json.encode({"id": bundle.id, **msgspec.structs.asdict(metadata)}))
            continue
        facts = {
            "id": f"{bundle.id} ({sum(map(len, bundle.files.values())) / 1e6:.1f} MB)",
            "corpus": metadata.corpus,
            "licence": metadata.licence,
            "acts": f"{len(metadata.tags)}, in the groups "
            + ", ".join(dict.fromkeys(tag.group for tag in metadata.tags)),
            "accuracy": ", ".join(f"{what} {score:.1%}" for what, score in metadata.scores.items()),
        }
        click.secho(name + (" (default)" if name == DEFAULT_MODEL else ""), bold=True)
        click.echo("".join(f"  {key:9}{fact}\n" for key, fact in facts.items() if fact))
