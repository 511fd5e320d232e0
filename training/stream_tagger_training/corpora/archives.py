"""Finding and opening a publisher's archive."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile, ZipFile

from stream_tagger_training.corpora.corpus import CorpusError

Content = TypeVar("Content")


def archive_path(name: str, folder: Path) -> Path:
    path = folder / f"{name}.zip"
    if not path.is_file():
        raise CorpusError(
            f"{path} is missing: run `stream-tagger corpus {name}`, or give its folder as --corpora"
        )
    return path


def read_archive(name: str, path: Path, read: Callable[[ZipFile], Content]) -> Content:
    """Raises `CorpusError` if the archive is damaged or holds something else."""
    try:
        with ZipFile(path) as archive:
            return read(archive)
    except BadZipFile as error:
        raise CorpusError(f"{path} is not a whole zip archive: {error}") from None
    except KeyError as error:
        raise CorpusError(f"{path} is not the {name} corpus: it lacks {error}") from None


def members(archive: ZipFile, pattern: str) -> list[str]:
    """Give the names that match a glob, whatever folder the publisher wrapped them in."""
    if found := sorted(name for name in archive.namelist() if Path(name).match(pattern)):
        return found
    raise KeyError(pattern)
