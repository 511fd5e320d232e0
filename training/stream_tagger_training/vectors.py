"""The vocabulary of a model, and word vectors to start it from."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt
from gensim.corpora import WikiCorpus
from gensim.models import KeyedVectors, Word2Vec

from stream_tagger.errors import StreamTaggerError
from stream_tagger.text import tokenise
from stream_tagger.vocabulary import RESERVED, Vocabulary, endings
from stream_tagger_training.recipe import Vectors

Sentences = list[list[str]]
_WORDS_FOR_AN_ENDING = 20


def words_of(texts: Iterable[str]) -> Sentences:
    return [[token.word for token in tokenise(text)] for text in texts]


def build_vocabulary(sentences: Sentences, min_count: int) -> Vocabulary:
    """Known words come in order of frequency."""
    counts = Counter(word for sentence in sentences for word in sentence)
    known = [word for word, n in counts.most_common() if n >= min_count and word not in RESERVED]
    ends = Counter(ending for word in counts for ending in endings(word))
    common_ends = sorted(ending for ending, n in ends.items() if n >= _WORDS_FOR_AN_ENDING)
    return Vocabulary([*RESERVED, *common_ends, *known])


def initial_vectors(
    vectors: Vectors, vocabulary: Vocabulary, sentences: Sentences, seed: int
) -> npt.NDArray[np.float32]:
    """Give a row for each word, with a standard deviation of 0.4 whatever the source."""
    table = np.random.default_rng(seed).normal(0, 0.4, (len(vocabulary.words), vectors.size))
    if vectors.source != "random":
        trained = keyed_vectors(vectors, sentences, seed)
        rows = [row for row, word in enumerate(vocabulary.words) if word in trained]
        if len(rows) > 1:
            found = _narrowed(trained[[vocabulary.words[row] for row in rows]], vectors)
            table *= 0.25
            table[rows] = 0.4 * found / found.std()
    return table.astype(np.float32)


def _narrowed(found: npt.NDArray[np.float32], vectors: Vectors) -> npt.NDArray[np.float32]:
    """Centre the vectors, and keep their main components if they are too wide."""
    if found.shape[1] < vectors.size:
        raise StreamTaggerError(
            f"{vectors.path} has {found.shape[1]} dimensions, fewer than size = {vectors.size}"
        )
    centred: npt.NDArray[np.float32] = found - found.mean(0)
    if found.shape[1] > vectors.size:
        centred = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -vectors.size :]
    return centred


def keyed_vectors(vectors: Vectors, sentences: Sentences, seed: int) -> KeyedVectors:
    if vectors.source != "corpus" and not Path(vectors.path).is_file():
        raise StreamTaggerError(f"{vectors.source} vectors need a file: no {vectors.path!r}")
    if vectors.source in ("word2vec", "glove"):
        return KeyedVectors.load_word2vec_format(
            vectors.path,
            binary=".bin" in Path(vectors.path).suffixes,
            no_header=vectors.source == "glove",
        )
    text = sentences if vectors.source == "corpus" else _FileSentences(vectors)
    # Several workers would make the result depend on timing.
    model = Word2Vec(
        vector_size=vectors.size,
        window=vectors.window,
        min_count=vectors.min_count,
        sg=1,
        seed=seed,
        workers=1,
    )
    model.build_vocab(text)
    if len(model.wv):
        model.train(text, total_examples=model.corpus_count, epochs=vectors.epochs)
    return model.wv


class _FileSentences:
    """Streams a file again for each of gensim's passes."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def __iter__(self) -> Iterator[list[str]]:
        if self._vectors.source == "wikipedia":
            articles = WikiCorpus(self._vectors.path, dictionary={}, token_min_len=1, processes=1)
            for article in articles.get_texts():
                yield from words_of([" ".join(article)])
        else:
            with Path(self._vectors.path).open(encoding="utf-8-sig") as lines:
                for line in lines:
                    yield from words_of([line])
