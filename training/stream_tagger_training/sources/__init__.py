"""Open corpora that teach the `calls` model what they know, in its own tag set.

Their labels are partial: a row names every act that the corpus's own label leaves open.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from stream_tagger_training.corpora.archives import archive_path, read_archive
from stream_tagger_training.corpora.corpus import Conversation, CorpusError
from stream_tagger_training.sources import ami, clinc, meetings, multidogo, nlupp


class Source(NamedTuple):
    read: Callable[[ZipFile], list[Conversation]]
    credit: str
    licence: str


SOURCES = {
    "mrda": Source(meetings.read, "ICSI MRDA corpus (Shriberg et al. 2004)", "CC BY 4.0"),
    "ami": Source(ami.read, "AMI Meeting Corpus (Carletta et al. 2005)", "CC BY 4.0"),
    "nlupp": Source(nlupp.read, "NLU++ (Casanueva et al. 2022)", "CC BY 4.0"),
    "clinc": Source(clinc.read, "CLINC150 (Larson et al. 2019)", "CC BY 3.0"),
    "multidogo": Source(multidogo.read, "MultiDoGO (Peskov et al. 2019)", "CDLA Permissive 1.0"),
}
"""Each is read from the archive of the same name."""


def load_source(name: str, folder: Path) -> list[Conversation]:
    """Read a source from the folder of corpus archives, or raise `CorpusError`."""
    if name not in SOURCES:
        raise CorpusError(f"no source is called {name!r}: choose from {', '.join(SOURCES)}")
    return read_archive(name, archive_path(name, folder), SOURCES[name].read)
