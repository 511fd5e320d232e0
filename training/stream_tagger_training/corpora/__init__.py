"""The corpora that a model is trained and scored on."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from stream_tagger_training.corpora import dihana, mrda, swda
from stream_tagger_training.corpora.archives import archive_path, read_archive
from stream_tagger_training.corpora.corpus import Corpus, CorpusError

CORPORA: dict[str, tuple[str, Callable[[ZipFile], Corpus]]] = {
    "swda": ("swda", swda.read),
    "mrda": ("mrda", mrda.read_basic),
    "mrda-full": ("mrda", mrda.read_full),
    "dihana": ("dihana", dihana.read),
}
"""For each public corpus, the name of its archive and its reader."""


@cache
def load_corpus(name: str, folder: Path) -> Corpus:
    """Read a public corpus from the folder of archives, or `calls`, which is built in."""
    if name == "calls":
        # The service calls are made of this package's rows, so it cannot import them on loading.
        from stream_tagger_training import service_calls

        return service_calls.corpus()
    if name not in CORPORA:
        raise CorpusError(f"no corpus is called {name!r}: choose from calls, {', '.join(CORPORA)}")
    archive, read = CORPORA[name]
    return read_archive(name, archive_path(archive, folder), read)
