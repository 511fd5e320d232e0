"""A model on disk: a folder of graphs, a vocabulary and versioned metadata."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from stream_tagger.errors import BundleError

FORMAT_VERSION = 1
METADATA_FILE = "metadata.json"
VOCABULARY_FILE = "vocabulary.json"
BUNDLED = Path(__file__).parent / "models"
DEFAULT_MODEL = "swda"


class Tag(msgspec.Struct, frozen=True):
    act: str
    name: str
    group: str


class Metadata(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    corpus: str
    licence: str
    tags: list[Tag]
    recipe: dict[str, Any]
    scores: dict[str, float] = {}
    sha256: dict[str, str] = {}


class _Version(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Bundle:
    metadata: Metadata
    files: dict[str, bytes]

    @property
    def id(self) -> str:
        """Changes whenever the weights or the vocabulary do."""
        digests = "".join(digest for _, digest in sorted(self.metadata.sha256.items()))
        return f"{self.metadata.name}-{hashlib.sha256(digests.encode()).hexdigest()[:8]}"

    @property
    def words(self) -> list[str]:
        return msgspec.json.decode(self.files[VOCABULARY_FILE], type=list[str])


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{METADATA_FILE}"))


def locate(model: str | Path) -> Path:
    """Give the folder of a bundled model's name or of a path."""
    folder = BUNDLED / model if model in bundled_names() else Path(model)
    if not (folder / METADATA_FILE).is_file():
        raise BundleError(
            f"no model at {str(model)!r}: give one of {', '.join(bundled_names())}, "
            f"or a folder that holds {METADATA_FILE}"
        )
    return folder


def read_metadata(folder: Path) -> Metadata:
    path = folder / METADATA_FILE
    try:
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise BundleError(
                f"{folder} has bundle format {version}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade stream-tagger"
            )
        return msgspec.json.decode(content, type=Metadata)
    except (OSError, ValueError) as error:
        raise BundleError(f"{path} is damaged: {error}") from None


def read_bundle(model: str | Path) -> Bundle:
    folder = locate(model)
    metadata = read_metadata(folder)
    if VOCABULARY_FILE not in metadata.sha256:
        raise BundleError(f"{folder / METADATA_FILE} is damaged: it lists no {VOCABULARY_FILE}")
    files = {}
    for name, digest in metadata.sha256.items():
        try:
            files[name] = (folder / name).read_bytes()
        except OSError as error:
            raise BundleError(f"cannot read {folder / name}: {error.strerror}") from None
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise BundleError(f"{folder / name} is damaged: its checksum does not match")
    return Bundle(metadata, files)
