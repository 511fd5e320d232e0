from pathlib import Path

import click


@click.command()
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The bundle folder to write.",
)
def export(run: Path, out: Path) -> None:
    """Write a finished training RUN as a bundle.

    Nothing is written if the ONNX graphs disagree with the trained model.
    """
    from stream_tagger_export.export import export as write_bundle

    click.echo(
        f"wrote {out}; it differs from the trained model by at most {write_bundle(run, out):.1e}"
    )
