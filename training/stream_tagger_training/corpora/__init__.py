"""The public corpora, each read from its publisher's archive."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from stream_tagger_training.corpora import dihana, mrda, swda
from stream_tagger_training.corpora.corpus import Corpus, CorpusError

CORPORA: dict[str, tuple[str, Callable[[ZipFile], Corpus]]] = {
    "swda": ("swda", swda.read),
    "mrda": ("mrda", mrda.read_basic),
    "mrda-full": ("mrda", mrda.read_full),
    "dihana": ("dihana", dihana.read),
}
"""For each corpus, the name of its archive and its reader."""


@cache
def load_corpus(name: str, folder: Path) -> Corpus:
    if name not in CORPORA:
        raise CorpusError(f"no corpus is called {name!r}: choose from {', '.join(CORPORA)}")
    archive = CORPORA[name][0]
    path = folder / f"{archive}.zip"
    if not path.is_file():
        raise CorpusError(
            f"{path} is missing: run `stream-tagger corpus {archive}`, "
            "or give its folder as --corpora"
        )
    return read_archive(name, path)


def read_archive(name: str, path: Path) -> Corpus:
    try:
        with ZipFile(path) as archive:
            return CORPORA[name][1](archive)
    except BadZipFile as error:
        raise CorpusError(f"{path} is not a whole zip archive: {error}") from None
    except KeyError as error:
        raise CorpusError(f"{path} is not the {name} corpus: it lacks {error}") from None
