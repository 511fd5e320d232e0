import json
import shutil

import onnx
import pytest

from harness.processes import ROOT
from stream_tagger import BundleError, Tagger
from stream_tagger.bundle import BUNDLED, bundled_names
from stream_tagger.state import State, decode_state, encode_state
from tests.cases import answer_of, reply
from tests.conftest import run


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED / "mrda", tmp_path / "model")


@pytest.fixture
def released_models(released):
    return released / "stream_tagger" / "models"


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_model_is_small_and_passes_its_state_in_and_out(name):
    assert sum(path.stat().st_size for path in (BUNDLED / name).iterdir()) < 10_000_000
    graph = onnx.load(BUNDLED / name / "context.onnx").graph
    assert "state" in [value.name for value in graph.input]
    assert "next_state" in [value.name for value in graph.output]


def test_models_states_corpus_and_licence():
    shown = run("models").out
    assert shown.startswith("calls (default)") and "non-commercial" in shown and "ICSI" in shown


@pytest.mark.parametrize("file", ["words.onnx", "context.onnx", "vocabulary.json", "metadata.json"])
def test_a_damaged_bundle_is_refused_by_name(copy, file):
    (copy / file).write_bytes((copy / file).read_bytes()[:-9])
    with pytest.raises(BundleError, match=f"{file} is damaged"):
        Tagger(copy)


def test_a_newer_bundle_is_refused(copy):
    (copy / "metadata.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(BundleError, match="bundle format 3"):
        Tagger(copy)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("edit", [lambda tags: tags[::-1], lambda tags: tags[1:]])
def test_a_bundle_whose_tags_were_edited_is_refused(request, tmp_path, version, edit):
    models = request.getfixturevalue("released_models") if version == 1 else BUNDLED
    path = shutil.copytree(models / "mrda", tmp_path / "model") / "metadata.json"
    metadata = json.loads(path.read_text())
    path.write_text(json.dumps(metadata | {"tags": edit(metadata["tags"])}))
    with pytest.raises(BundleError, match="`tags`"):
        Tagger(path.parent)


def test_a_version_1_bundle_keeps_its_id_and_derives_what_it_can(released_models):
    tagger = Tagger(released_models / "swda")
    assert tagger.model_id == "swda-1b6908f2"
    yes, maybe, unknown = (reply(tagger, "Do you have a car?", t) for t in ("yes", "i guess", "हाँ"))
    assert answer_of(yes) == "yes" and answer_of(maybe) != "yes" and unknown.answer is None
    assert yes.interrupts > 0.5 and yes.complete is None


@pytest.mark.parametrize("name", bundled_names())
def test_a_command_notes_a_non_commercial_model(name):
    printed = run("tag", "-", "--model", name, stdin=b'{"text": "hello"}').err
    assert printed.count("not for commercial use") == (name == "swda")
    assert f"\n{name}\n" in (ROOT / "NOTICE").read_text()


def test_an_unknown_model_lists_the_known_ones():
    result = run("tag", "-", "--model", "nope", check=False)
    assert result.returncode == 1 and "mrda" in result.err


def test_state_format_1_stays_readable():
    stored = bytes.fromhex("9a01920007c2cd03e8a16dc4020102a16103c40081a16bc40176")
    state = State(1, (0, 7), False, 1000, "m", b"\x01\x02", "a", 3, b"", {"k": b"v"})
    assert decode_state(stored) == state
    # Later fields are added at the end of the array, whose first byte is its length.
    assert encode_state(state)[1:].startswith(stored[1:])
