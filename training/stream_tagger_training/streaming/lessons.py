"""What the network is shown in each epoch."""

from pathlib import Path

import numpy as np

from stream_tagger.model import Floats
from stream_tagger.vocabulary import Vocabulary
from stream_tagger_training.corpora.corpus import Conversation, Corpus, texts_of
from stream_tagger_training.recipe import Streaming
from stream_tagger_training.service_calls import service_calls
from stream_tagger_training.service_calls.tags import in_tag_set
from stream_tagger_training.sources import load_source
from stream_tagger_training.streaming.pieces import Call, CallEncoder
from stream_tagger_training.streaming.teacher import teach

_HELD_OUT_SERVICE_CALLS = 400


class Material:
    """All of the corpus, a share of each source, and freshly composed service calls."""

    def __init__(self, settings: Streaming, corpus: Corpus, corpora: Path, seed: int) -> None:
        self.settings, self.corpus, self.seed = settings, corpus, seed
        self.sources = {
            name: in_tag_set(load_source(name, corpora), corpus.tags) for name in settings.sources
        }

    def service(
        self, count: int, seed: int, split: str = "train", words: list[str] | None = None
    ) -> list[Conversation]:
        if not self.settings.service_dialogues:
            return []
        return in_tag_set(service_calls(count, seed, split, words or ()), self.corpus.tags)

    def texts(self) -> list[str]:
        """Give a sample of about one epoch, to choose the vocabulary by."""
        calls = self.corpus.splits["train"] + self.service(self.settings.service_dialogues, 0)
        for name, source in self.sources.items():
            calls = calls + source[: round(len(source) * 2 * self.settings.sources[name])]
        return texts_of(calls)


class Lessons:
    """The material as tokens."""

    def __init__(self, material: Material, vocabulary: Vocabulary, run: Path) -> None:
        self._material = material
        self._words = vocabulary.words[vocabulary.first_known :]
        self._encode = CallEncoder(vocabulary, material.corpus.tags).encode
        splits = material.corpus.splits
        self._corpus = self._encode(splits["train"], _taught(material, run))
        self._sources = {name: self._encode(calls) for name, calls in material.sources.items()}
        self.dev = self._encode(splits["dev"])
        self.service_dev = self._encode(material.service(_HELD_OUT_SERVICE_CALLS, 0, "dev"))

    def calls(self, rng: np.random.Generator) -> list[Call]:
        """Give the calls of one epoch."""
        settings = self._material.settings
        seed = int(rng.integers(2**31))
        service = self._material.service(settings.service_dialogues, seed, words=self._words)
        calls = self._corpus + self._encode(service)
        for name, source in self._sources.items():
            shown = rng.permutation(len(source))[: round(len(source) * settings.sources[name])]
            calls += [source[number] for number in shown]
        return calls


def _taught(material: Material, run: Path) -> Floats | None:
    """Mix the corpus's own labels with the teacher's probabilities."""
    teacher, corpus = material.settings.teacher, material.corpus
    if not teacher:
        return None
    taught = teach(corpus, teacher, material.seed, run).swapaxes(0, 1)
    own = np.eye(len(corpus.tags), dtype=np.float32)[corpus.act_numbers(corpus.splits["train"])]
    mixed: Floats = teacher.weight * taught + (1 - teacher.weight) * own[:, None]
    return mixed
