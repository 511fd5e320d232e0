"""Fetching a corpus from its publisher, or from a copy."""

import shutil
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen
from zipfile import ZIP_DEFLATED, ZipFile

from rich.progress import DownloadColumn, Progress

from stream_tagger_training.corpora import CORPORA
from stream_tagger_training.corpora.archives import read_archive
from stream_tagger_training.corpora.corpus import SPLITS, Corpus, CorpusError
from stream_tagger_training.progress import console

SOURCES = {
    "swda": "https://github.com/cgpotts/swda/raw/master/swda.zip",
    "mrda": "https://github.com/NathanDuran/MRDA-Corpus/archive/refs/heads/master.zip",
    "dihana": "https://raw.githubusercontent.com/eusip/MIAM/main/dihana/",
}
"""An address that ends in a slash is a folder with a CSV file for each split."""


def fetch(name: str, source: str | None, folder: Path) -> Corpus:
    """Put the archive in `folder`, but only once it has been read as a whole corpus."""
    source = source or SOURCES[name]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        archive = Path(scratch) / f"{name}.zip"
        if not source.startswith(("http://", "https://")):
            _copy(Path(source).resolve(), archive)
        elif source.endswith("/"):
            parts = Path(scratch) / name
            parts.mkdir()
            for split in SPLITS:
                _download(f"{source}{split}.csv", parts / f"{split}.csv")
            _copy(parts, archive)
        else:
            _download(source, archive)
        try:
            corpus = read_archive(name, archive, CORPORA[name][1])
        except CorpusError as error:
            raise CorpusError(str(error).replace(str(archive), source)) from None
        archive.replace(folder / archive.name)
    return corpus


def _copy(source: Path, archive: Path) -> None:
    if not source.is_dir():
        shutil.copyfile(source, archive)
        return
    with ZipFile(archive, "w", ZIP_DEFLATED, compresslevel=1) as packed:
        for path in [*source.rglob("*.csv"), *source.rglob("*.txt")]:
            packed.write(path, path.relative_to(source.parent))


def _download(url: str, path: Path) -> None:
    columns = *Progress.get_default_columns(), DownloadColumn()
    try:
        with (
            urlopen(url, timeout=60) as response,
            path.open("wb") as file,
            Progress(*columns, console=console) as progress,
        ):
            task = progress.add_task(path.name, total=response.length)
            while block := response.read(1 << 16):
                progress.advance(task, file.write(block))
    except (OSError, HTTPException) as error:
        raise CorpusError(f"cannot download {url}: {error}; --from takes a local copy") from None
