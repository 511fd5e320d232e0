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
from stream_tagger_training.sources import SOURCES

_GITHUB_ARCHIVE = "https://github.com/{}/archive/refs/heads/master.zip"
ADDRESSES = {
    "swda": "https://github.com/cgpotts/swda/raw/master/swda.zip",
    "mrda": _GITHUB_ARCHIVE.format("NathanDuran/MRDA-Corpus"),
    "dihana": "https://raw.githubusercontent.com/eusip/MIAM/main/dihana/",
    "ami": "https://groups.inf.ed.ac.uk/ami/AMICorpusAnnotations/ami_public_manual_1.6.2.zip",
    "nlupp": _GITHUB_ARCHIVE.format("PolyAI-LDN/task-specific-datasets"),
    "clinc": _GITHUB_ARCHIVE.format("clinc/oos-eval"),
    "multidogo": _GITHUB_ARCHIVE.format("awslabs/multi-domain-goal-oriented-dialogues-dataset"),
}
"""An address that ends in a slash is a folder with a CSV file for each split."""


def fetch(name: str, source: str | None, folder: Path) -> Corpus:
    """Put the archive in `folder`, but only once it has been read as a whole corpus."""
    source = source or ADDRESSES[name]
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
            corpus = _read(name, archive)
        except CorpusError as error:
            raise CorpusError(str(error).replace(str(archive), source)) from None
        archive.replace(folder / archive.name)
    return corpus


def _read(name: str, archive: Path) -> Corpus:
    if name in CORPORA:
        return read_archive(name, archive, CORPORA[name][1])
    source = SOURCES[name]
    calls = read_archive(name, archive, source.read)
    return Corpus(source.credit, source.licence, [], {"train": calls})


def _copy(source: Path, archive: Path) -> None:
    if not source.is_dir():
        shutil.copyfile(source, archive)
        return
    with ZipFile(archive, "w", ZIP_DEFLATED, compresslevel=1) as packed:
        for path in source.rglob("*"):
            if path.suffix in (".csv", ".json", ".tsv", ".txt", ".xml"):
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
