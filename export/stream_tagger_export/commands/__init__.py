"""The commands of the `train` extra. Entry points in pyproject.toml add them to the CLI."""
