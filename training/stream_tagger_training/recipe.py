"""A recipe: the data, the model and the seed that rebuild one bundle."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from stream_tagger.errors import StreamTaggerError

RECIPES = Path(__file__).parent / "recipes"

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Weight = Annotated[float, Meta(ge=0)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Model(_Table, frozen=True, tag_field="kind"):
    pass


class Vectors(_Table, frozen=True):
    source: Literal["random", "corpus", "text", "wikipedia", "word2vec", "glove"] = "corpus"
    path: str = ""
    """The file for every source but `random` and `corpus`."""
    size: Count = 96
    window: Count = 5
    min_count: Count = 5
    epochs: Count = 5


class Teacher(_Table, frozen=True):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: Count = 2
    learning_rate: Weight = 1.5e-4
    lstm_epochs: Annotated[int, Meta(ge=0)] = 0
    """With any, an LSTM over the encoder's word vectors is a second teacher, of equal weight."""
    weight: Share = 0.6
    """The share of each training target that comes from the teacher."""


class Styles(_Table, frozen=True):
    """How often a stretch of a call is shown in each style, as relative weights."""

    transcript: Weight = 0.3
    bare: Weight = 0.25
    punctuated_finals: Weight = 0.15
    bare_finals: Weight = 0.3


class Streaming(_Model, frozen=True, tag="streaming"):
    vectors: Vectors = Vectors(min_count=2)
    min_count: Count = 2
    word_width: Count = 96
    word_layers: Count = 1
    act_width: Count = 128
    context_width: Count = 96
    dropout: Share = 0.2
    word_dropout: Share = 0.03
    weight_decay: Weight = 0.05
    learning_rate: Weight = 4e-3
    epochs: Count = 20
    min_steps: Count = 400
    """A small corpus is shown several times in an epoch, to reach this many steps in all."""
    windows_a_step: Count = 12
    averaged_share: Share = 0.15
    """Weights are a moving average over about this share of the steps; 0 turns it off."""
    language_model_weight: Weight = 0.0
    missed_refusal_weight: Weight = 0.0
    """An extra loss for probability given to a backchannel where the act denies or holds."""
    boundary_threshold: Annotated[float, Meta(gt=0, lt=1)] = 0.35
    question_bias: float = 0.0
    """Added to the logits of questions when splitting: a missed one goes unanswered."""
    cut_share: Share = 0.25
    """The share of finals that are cut in two, which also makes prefixes to learn from."""
    temperature_scale: Annotated[float, Meta(gt=0)] = 1.0
    """Multiplies the acts' fitted temperatures, where real calls are unlike the dev split."""
    styles: Styles = Styles()
    service_dialogues: Annotated[int, Meta(ge=0)] = 0
    """Service calls composed for each epoch. With any, the model also learns the decisions."""
    decision_weight: Weight = 1.0
    sources: dict[str, Annotated[float, Meta(gt=0, le=1)]] = {}
    """Corpora with partial labels to learn from too, each with the share shown in an epoch."""
    word_encoder: str = ""
    """A pretrained WordPiece encoder, whose words and input vectors are added to our own."""
    teacher: Teacher | None = None
    integer_weights: bool = False
    """Export the word level with rounded weights, which is faster and slightly less exact."""
    start_from: str = ""
    """A bundled model or a bundle folder whose shape, weights and vocabulary to start from."""
    rehearsed_calls: Annotated[int, Meta(ge=0)] = 0
    """With any, `start_from` is corrected: this many calls in each epoch keep what it knows."""


class StackedLstm(_Model, frozen=True, tag="stacked-lstm"):
    """Khanpour et al. 2016. The defaults are the paper's final settings, where it gives them."""

    vectors: Vectors = Vectors(size=150)
    cell: Literal["lstm", "rnn"] = "lstm"
    layers: Annotated[int, Meta(ge=1, le=15)] = 10
    width: Count = 150
    pooling: Literal["last", "mean", "max"] = "last"
    dropout: Share = 0.0
    learning_rate: Weight = 1e-3
    decay_rate: Weight = 0.7
    l2: Weight = 1e-5
    epochs: Count = 100
    patience: Count = 20
    batch_size: Count = 128
    utterances: Count | None = None
    """Train on only this many utterances, to make a sweep cheap."""


class Features(_Table, frozen=True):
    """How words become the n-grams that are counted."""

    order: Annotated[int, Meta(ge=1, le=5)] = 2
    punctuation: bool = True
    stoplist: Literal["english"] | list[str] = []
    lemmatise: str = ""
    """A language code, such as `es`."""
    categories: dict[str, list[str]] = {}


class NaiveBayes(_Model, frozen=True, tag="naive-bayes"):
    """Grau et al. 2004."""

    features: Features = Features()
    smoothing: Literal["laplace", "witten-bell"] = "laplace"
    prior: Literal["learned", "uniform"] = "learned"


class TfIdf(_Model, frozen=True, tag="tf-idf"):
    """The baselines of Khanpour et al. 2016."""

    classifier: Literal["naive-bayes", "svm", "random-forest"]
    features: Features = Features()
    max_features: Count = 20_000
    trees: Count = 30


class Recipe(_Table, frozen=True, kw_only=True):
    name: Annotated[str, Meta(pattern=r"^[\w.-]{1,64}$")] = "custom"
    corpus: str = ""
    """A public corpus, for when `train` is given no table of the user's own."""
    speaker: str = ""
    """Use this party's turns only."""
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 1
    model: Streaming | StackedLstm | NaiveBayes | TfIdf


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(recipe: str) -> Recipe:
    path = RECIPES / f"{recipe}.toml" if recipe in recipe_names() else Path(recipe)
    if not path.is_file():
        raise StreamTaggerError(
            f"no recipe at {recipe!r}: give a TOML file or one of {', '.join(recipe_names())}"
        )
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe)
    except ValueError as error:
        raise StreamTaggerError(f"{path}: {error}") from None
