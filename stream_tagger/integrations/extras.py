"""Importing a framework that an extra provides."""

from importlib import import_module


def require(module: str, extra: str) -> None:
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this plug-in needs the `{extra}` extra: pip install "stream-tagger[{extra}]"',
            name=error.name,
        ) from error
