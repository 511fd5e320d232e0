import json
import shutil

import onnx
import pytest

from stream_tagger import BundleError, Tagger
from stream_tagger.bundle import BUNDLED, bundled_names
from stream_tagger.state import State, decode_state, encode_state
from tests.conftest import run


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED / "mrda", tmp_path / "model")


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_model_is_small_and_passes_its_state_in_and_out(name):
    assert sum(path.stat().st_size for path in (BUNDLED / name).iterdir()) < 10_000_000
    graph = onnx.load(BUNDLED / name / "context.onnx").graph
    assert "state" in [value.name for value in graph.input]
    assert "next_state" in [value.name for value in graph.output]


def test_models_states_corpus_and_licence():
    shown = run("models").out
    assert shown.startswith("swda (default)") and "non-commercial" in shown and "ICSI" in shown


@pytest.mark.parametrize("file", ["words.onnx", "context.onnx", "vocabulary.json", "metadata.json"])
def test_a_damaged_bundle_is_refused_by_name(copy, file):
    (copy / file).write_bytes((copy / file).read_bytes()[:-9])
    with pytest.raises(BundleError, match=f"{file} is damaged"):
        Tagger(copy)


def test_a_newer_bundle_is_refused(copy):
    (copy / "metadata.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(BundleError, match="bundle format 2"):
        Tagger(copy)


def test_an_unknown_model_lists_the_known_ones():
    result = run("tag", "-", "--model", "nope", check=False)
    assert result.returncode == 1 and "mrda" in result.err


def test_state_format_1_stays_readable():
    stored = bytes.fromhex("9a01920007c2cd03e8a16dc4020102a16103c40081a16bc40176")
    state = State(1, (0, 7), False, 1000, "m", b"\x01\x02", "a", 3, b"", {"k": b"v"})
    assert decode_state(stored) == state and encode_state(state) == stored
