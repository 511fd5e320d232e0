import csv
import json
import subprocess
import time

import msgspec
import numpy as np
import pytest
from gensim.test.utils import datapath

from harness.processes import COMMAND
from harness.traffic import Publisher, Reader, by_conversation, calls, offline
from stream_tagger import StreamTaggerError, Tagger
from stream_tagger.bundle import bundled_names, read_bundle
from stream_tagger_export.export import export
from stream_tagger_training.corpora import own_table as tables
from stream_tagger_training.corpora.corpus import bare, texts_of
from stream_tagger_training.evaluation import evaluate
from stream_tagger_training.recipe import Recipe, Teacher, Vectors, load_recipe, recipe_names
from stream_tagger_training.streaming.teacher import teach
from stream_tagger_training.train import train
from stream_tagger_training.vectors import build_vocabulary, initial_vectors
from tests.conftest import run

TINY = {
    "kind": "streaming",
    "word_width": 16,
    "act_width": 24,
    "context_width": 16,
    "epochs": 4,
    "min_steps": 160,
    "learning_rate": 0.02,
    "vectors": {"size": 16},
}
STACK = {
    "kind": "stacked-lstm",
    "layers": 2,
    "width": 16,
    "epochs": 5,
    "batch_size": 32,
    "learning_rate": 0.02,
    "decay_rate": 0.1,
    "vectors": {"size": 16},
}
MODELS = {
    "two word layers": TINY
    | {"word_layers": 2, "language_model_weight": 0.2, "missed_refusal_weight": 1},
    "decisions": TINY | {"service_dialogues": 20},
    "last pooling": STACK | {"dropout": 0.1},
    "mean pooling": STACK | {"pooling": "mean", "vectors": {"size": 16, "source": "random"}},
    "plain rnn": STACK | {"pooling": "max", "cell": "rnn", "layers": 1},
    "laplace": {
        "kind": "naive-bayes",
        "prior": "uniform",
        "features": {"order": 5, "lemmatise": "en", "categories": {"day": ["monday", "friday"]}},
    },
    "witten-bell": {
        "kind": "naive-bayes",
        "smoothing": "witten-bell",
        "features": {"stoplist": ["the", "my"], "punctuation": False},
    },
    **{
        name: {"kind": "tf-idf", "classifier": name, "max_features": 900}
        for name in ("naive-bayes", "svm", "random-forest")
    },
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_kind_trains_exports_and_beats_the_majority_class(own_table, tmp_path, model):
    corpus = tables.read(own_table, {})
    train(msgspec.convert({"model": model}, Recipe), corpus, tmp_path / "run")
    assert export(tmp_path / "run", tmp_path / "model") < 1e-3
    scores = evaluate(tmp_path / "model", corpus, "test", ["transcript"]).scores["transcript"]
    assert scores.accuracy > scores.majority_class + 0.08
    events, alone = calls(100), Tagger(tmp_path / "model")
    assert Tagger(tmp_path / "model").tag_many(events) == [alone.tag(event) for event in events]


@pytest.mark.parametrize("layers", [1, 2])
def test_integer_weights_stay_close_and_do_not_depend_on_the_batch(own_table, tmp_path, layers):
    model = TINY | {"integer_weights": True, "word_layers": layers}
    train(msgspec.convert({"model": model}, Recipe), tables.read(own_table, {}), tmp_path / "run")
    assert 1e-4 < export(tmp_path / "run", tmp_path / "model") < 0.1
    events, alone = calls(300), Tagger(tmp_path / "model")
    assert Tagger(tmp_path / "model").tag_many(events) == [alone.tag(event) for event in events]


def test_two_teachers_are_averaged(own_table, tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizer

    corpus, encoder = tables.read(own_table, {}), tmp_path / "encoder"
    words = sorted({w for text in texts_of(corpus.splits["train"]) for w in bare(text).split()})
    vocabulary = {w: n for n, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words])}
    BertTokenizer(vocabulary).save_pretrained(encoder)
    shape = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(words) + 9, hidden_size=32, **shape)).save_pretrained(
        encoder
    )

    taught = teach(corpus, Teacher(str(encoder), epochs=1, lstm_epochs=8), 1, tmp_path)
    first, second = (np.load(tmp_path / f"{name}.npy") for name in ("teacher", "lstm-teacher"))
    assert np.allclose(taught, (first + second) / 2) and not np.allclose(first, second)
    acts = np.array(corpus.act_numbers(corpus.splits["train"]))
    assert (second.argmax(-1) == acts).mean() > np.bincount(acts).max() / len(acts) + 0.08


def test_a_table_becomes_a_served_model_with_its_own_groups(
    own_table, tmp_path, deployment, broker
):
    out = tmp_path / "model"
    printed = run(
        "train",
        "--data",
        own_table,
        "--out",
        out,
        "--recipe",
        "naive-bayes",
        "--group",
        "sí=affirm",
    ).out
    assert "majority class" in printed
    assert {tag.act: tag.group for tag in read_bundle(out).metadata.tags} == {
        "Pregunta abierta": "pregunta-abierta",
        "sí": "affirm",
        "no": "no",
        "other": "other",
    }
    deployment.worker("--model", out, "--groups", "all")
    events = [{"conversation_id": "c", "text": "where is my order?"}]
    Publisher(broker.config, deployment.input).events(events)
    assert by_conversation(
        Reader(broker, f"{deployment.labels}.pregunta-abierta").values(1)
    ) == offline(events, model=out)

    report = tmp_path / "report.html"
    [scores] = run(
        "evaluate", "--model", out, "--data", own_table, "--json", "--html", report
    ).lines
    assert (
        round(scores["conditions"]["transcript"]["accuracy"], 5)
        == read_bundle(out).metadata.scores["test transcript"]
    )
    assert "Confusion matrix" in report.read_text() and "http" not in report.read_text()


def test_a_killed_run_resumes_to_the_same_weights(own_table, tmp_path):
    recipe = tmp_path / "tiny.toml"
    recipe.write_text('[model]\nkind = "streaming"\nword_width = 16\nepochs = 6\nmin_steps = 120\n')
    arguments = ["train", "--data", own_table, "--recipe", recipe, "--out"]
    with subprocess.Popen(
        [*COMMAND, *arguments, tmp_path / "resumed"], stderr=subprocess.DEVNULL
    ) as first:
        while not (tmp_path / "resumed.run" / "network.pt").exists():
            assert first.poll() is None
            time.sleep(0.01)
        first.kill()
    assert "resuming after epoch" in run(*arguments, tmp_path / "resumed").err
    run(*arguments, tmp_path / "whole")
    assert read_bundle(tmp_path / "resumed").id == read_bundle(tmp_path / "whole").id
    assert "another recipe" in run(*arguments, tmp_path / "whole", "--seed", 2, check=False).err


def test_starting_from_a_bundle_keeps_its_knowledge_and_its_licence(own_table, tmp_path):
    corpus = tables.read(own_table, {})
    recipe = {"model": {"kind": "streaming", "start_from": "swda", "epochs": 1, "min_steps": 30}}
    train(msgspec.convert(recipe, Recipe), corpus, tmp_path / "run")
    export(tmp_path / "run", tmp_path / "model")
    assert "non-commercial" in read_bundle(tmp_path / "model").metadata.licence
    assert evaluate(tmp_path / "model", corpus, "test", ["bare"]).scores["bare"].accuracy > 0.85


@pytest.mark.parametrize("model", [TINY, MODELS["laplace"]], ids=["streaming", "naive-bayes"])
def test_a_row_without_an_act_is_context_and_is_not_scored(own_table, tmp_path, model):
    with own_table.open(encoding="utf-8", newline="") as file:
        rows = [r | {"act": r["act"] * (r["speaker"] == "caller")} for r in csv.DictReader(file)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    corpus = tables.read(tmp_path / "t.jsonl", {})
    train(msgspec.convert({"model": model}, Recipe), corpus, tmp_path / "run")
    export(tmp_path / "run", tmp_path / "model")
    result = evaluate(tmp_path / "model", corpus, "test")
    labelled = sum(bool(row.act) for call in corpus.splits["test"] for row in call.rows)
    assert result.scores["transcript"].count == labelled
    assert "same words as one in training" in result.notes[0]


def test_export_refuses_graphs_that_disagree_with_the_trained_model(own_table, tmp_path):
    folder = tmp_path / "run"
    train(
        msgspec.convert({"model": TINY | {"epochs": 1, "min_steps": 1}}, Recipe),
        tables.read(own_table, {}),
        folder,
    )
    weights = dict(np.load(folder / "weights.npz"))
    weights["context.weight_hh_l0"] *= -9
    np.savez(folder / "weights.npz", **weights)
    result = run("export", folder, "--out", tmp_path / "model", check=False)
    assert result.returncode == 1 and "differ" in result.err and not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("source", "sample"),
    [
        ("word2vec", "word2vec_pre_kv_c"),
        ("word2vec", "euclidean_vectors.bin"),
        ("glove", "test_glove.txt"),
        ("text", "lee_background.cor"),
        ("wikipedia", "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"),
    ],
)
def test_vectors_from_gensims_samples(source, sample):
    sentences = [["the", "of", "and", "to", "in", "xqzzy"]]
    vocabulary = build_vocabulary(sentences, 1)
    table = initial_vectors(
        Vectors(source, datapath(sample), size=4, epochs=1), vocabulary, sentences, 0
    )
    random = initial_vectors(Vectors("random", size=4), vocabulary, sentences, 0)
    loaded = ~np.isclose(table, random / 4).all(1)
    assert loaded[vocabulary.index("the")] and not loaded[vocabulary.index("xqzzy")]


@pytest.mark.parametrize("name", recipe_names())
def test_built_in_recipes_load_and_are_those_of_the_bundled_models(name):
    recipe = load_recipe(name)
    assert recipe.seed == (2 if name == "swda" else 1)
    if name in bundled_names() and not recipe.model.start_from:
        assert msgspec.convert(read_bundle(name).metadata.recipe, Recipe) == recipe


def test_a_misspelt_setting_is_named(tmp_path):
    (tmp_path / "r.toml").write_text('[model]\nkind = "streaming"\nepoch = 3\n')
    with pytest.raises(StreamTaggerError, match="unknown field `epoch`"):
        load_recipe(str(tmp_path / "r.toml"))


def _rows(conversations, **extra):
    return [
        {
            "conversation_id": n % conversations,
            "speaker": 0,
            "text": f"word {n}",
            "act": "ab"[n % 7 % 2],
            **extra,
        }
        for n in range(40)
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (_rows(2), "too little data"),
        ([{"conversation_id": 1, "speaker": 0, "text": "hi"}], "no `act` column"),
        (_rows(5, act=""), "no row has an `act`"),
        (_rows(5, act="same"), "two different acts"),
        (_rows(5, act="Yes") + _rows(5, act="yes"), "differ only in case"),
        (_rows(5, split="train"), "dev split"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, rows, message):
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(StreamTaggerError, match=message):
        tables.read(tmp_path / "t.jsonl", {})


def test_an_act_seen_only_in_test_gets_a_warning(tmp_path):
    rows = [
        row | {"split": ("train", "train", "dev", "test")[row["conversation_id"]]}
        for row in _rows(4)
    ]
    rows[3]["act"] = "rare"
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = run(
        "train", "--data", tmp_path / "t.jsonl", "--recipe", "naive-bayes", "--out", tmp_path / "m"
    )
    assert "'rare' occurs only in dev or test" in result.err
