"""A model on disk: a folder of graphs, a vocabulary and versioned metadata."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from stream_tagger.errors import BundleError

FORMAT_VERSION = 2
METADATA_FILE = "metadata.json"
VOCABULARY_FILE = "vocabulary.json"
BUNDLED = Path(__file__).parent / "models"
DEFAULT_MODEL = "calls"

# Version 1 has no checksum of its tags, but training always wrote them in one order: that of the
# public corpus, of which these are digests, or else sorted.
_VERSION_1_ACTS = {
    "swda": "e233dbde1b254071",
    "mrda": "899c7120b99479c2",
    "mrda-full": "ede5bfbadd9081e2",
    "dihana": "5e253005cc31c1a5",
}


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
    acts_sha256: str = ""
    """The graphs know the acts only by their order, so that has a checksum too."""

    @property
    def non_commercial(self) -> bool:
        return "-NC" in self.licence


class _Version(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Bundle:
    metadata: Metadata
    files: dict[str, bytes]

    @property
    def id(self) -> str:
        """Changes whenever the weights, the vocabulary or the acts do."""
        digests = "".join(digest for _, digest in sorted(self.metadata.sha256.items()))
        digests += self.metadata.acts_sha256
        return f"{self.metadata.name}-{hashlib.sha256(digests.encode()).hexdigest()[:8]}"

    @property
    def words(self) -> list[str]:
        return msgspec.json.decode(self.files[VOCABULARY_FILE], type=list[str])


def acts_checksum(tags: list[Tag]) -> str:
    return hashlib.sha256(" ".join(tag.act for tag in tags).encode()).hexdigest()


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


def _has_its_trained_acts(metadata: Metadata) -> bool:
    checksum = acts_checksum(metadata.tags)
    if metadata.format_version > 1:
        return checksum == metadata.acts_sha256
    if corpus := metadata.recipe.get("corpus"):
        return checksum[:16] == _VERSION_1_ACTS.get(corpus)
    return metadata.tags == sorted(metadata.tags, key=lambda tag: tag.act)


def read_bundle(model: str | Path) -> Bundle:
    """Read a bundled model by its name, or a bundle folder.

    Raises `BundleError` if it is missing, damaged or of a newer format.
    """
    folder = locate(model)
    metadata = read_metadata(folder)
    if not _has_its_trained_acts(metadata):
        raise BundleError(
            f"{folder / METADATA_FILE} is damaged: the acts in `tags` are not those that the model "
            "was trained with, in the same order"
        )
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
