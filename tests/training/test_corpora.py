import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_tagger_training.corpora import load_corpus
from stream_tagger_training.corpora.corpus import standard_splits
from stream_tagger_training.corpora.swda import collapse_tag, spoken_text
from stream_tagger_training.service_calls import service_calls
from stream_tagger_training.service_calls.script import read_script
from stream_tagger_training.service_calls.tags import TAGS
from stream_tagger_training.sources import SOURCES, load_source
from tests.conftest import run


@pytest.mark.parametrize(
    ("raw", "tag"),
    [
        ("sd^e", "sd"),
        ("qy^d", "qy^d"),
        ("ny^e", "na"),
        ("qr", "qy"),
        ("^q", "^q"),
        ("sv(^q)@", "sv"),
        ("co,sd", "oo_co_cc"),
        ('"', 'fo_o_fw_"_by_bc'),
        ("+", "+"),
    ],
)
def test_swda_tags(raw, tag):
    assert collapse_tag(raw) == tag


def test_swda_markup_goes_and_the_words_stay():
    marked_up = (
        "{D So, } [ I, + {F uh, } I ] <laughter> ((guess)) -- it wo-, -/ *[[should be 'sv']]"
    )
    assert spoken_text(marked_up) == "So, I, uh, I guess it wo-,"


def test_the_real_splits(shared):
    def sizes(name):
        splits = load_corpus(name, shared / "data").splits
        return [
            (len(calls), sum(len(call.utterances()) for call in calls)) for calls in splits.values()
        ]

    assert [calls for calls, _ in sizes("swda")] == [991, 112, 19] and sizes("swda")[2][
        1
    ] == 4523 - 333
    assert sizes("mrda") == sizes("mrda-full") == [(51, 75_067), (11, 15_383), (11, 15_064)]
    assert sum(calls for calls, _ in sizes("dihana")) == 900


@pytest.fixture
def server(tmp_path):
    """Serves three invented calls in DIHANA's layout, as a folder and as an archive."""
    (tmp_path / "dihana").mkdir()
    with ZipFile(tmp_path / "copy.zip", "w") as archive:
        for split in ("train", "dev", "test"):
            path = tmp_path / "dihana" / f"{split}.csv"
            path.write_text(
                f"Speaker,Utterance,Dialogue_Act,File_ID\nU,¿ Qué día ?,Pregunta,{split}\n", "utf-8"
            )
            archive.write(path, f"dihana/{split}.csv")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


@pytest.mark.parametrize(
    "source", ["{url}/copy.zip", "{url}/dihana/", "{folder}/copy.zip", "{folder}/dihana"]
)
def test_fetching_a_corpus(server, tmp_path, source):
    result = run(
        "corpus",
        "dihana",
        "--from",
        source.format(url=server, folder=tmp_path),
        "--corpora",
        tmp_path / "here",
    )
    assert "1 train, 1 dev, 1 test" in result.out and ("{url}" in source) == ("bytes" in result.err)
    assert load_corpus("dihana", tmp_path / "here").splits["dev"][0].rows[0].text == "¿ Qué día ?"


@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.zip", "404"), ("dihana/dev.csv", "zip archive"), ("copy.zip", "not the swda corpus")],
)
def test_a_failed_fetch_leaves_nothing(server, tmp_path, path, cause):
    result = run(
        "corpus", "swda", "--from", f"{server}/{path}", "--corpora", tmp_path / "here", check=False
    )
    assert (
        result.returncode == 1 and cause in result.err and not list((tmp_path / "here").iterdir())
    )


def test_a_missing_corpus_says_how_to_get_it(tmp_path):
    refused = run("evaluate", "--model", "swda", "--corpora", tmp_path, check=False)
    assert "stream-tagger corpus swda" in refused.err


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_gives_partial_labels_in_the_default_models_acts(shared, name):
    calls = load_source(name, shared / "data")
    rows = [row for call in calls for row in call.rows]
    assert len(rows) > 5000 and all(row.text for row in rows) and any(row.also for row in rows)
    assert {act for row in rows for act in (row.act, *row.also)} <= {tag.act for tag in TAGS}
    if name == "mrda":
        assert [call.id for call in calls] == standard_splits("mrda")["train"]


def test_held_out_written_turns_are_not_trained_on():
    def replies(split):
        return {tuple(turn) for pool in read_script(split).replies.values() for turn in pool}

    assert len(replies("test")) > 100
    assert not replies("train") & (replies("dev") | replies("test"))


@given(st.integers(0, 10_000))
def test_composed_calls_are_plain_labelled_text(seed):
    for call in service_calls(5, seed):
        assert call.rows and all(row.text and not {*"{|}"} & {*row.text} for row in call.rows)
