"""What a user who only installs the package gets."""

import json
import subprocess
import sys

import pytest

from harness.processes import ROOT
from harness.traffic import Publisher, Reader

UV = sys.executable, "-m", "uv", "--quiet"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_tags_and_serves_without_torch(
    source, tmp_path, deployment, broker
):
    if source == "wheel":
        subprocess.run([*UV, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    python, command = (
        tmp_path / "venv" / "bin" / "python",
        tmp_path / "venv" / "bin" / "stream-tagger",
    )
    subprocess.run([*UV, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run(
        [
            *UV,
            "pip",
            "install",
            "--python",
            python,
            "--constraint",
            ROOT / "constraints.txt",
            package,
        ],
        check=True,
    )
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))

    event = {"conversation_id": "c", "text": "where is it"}
    tagged = subprocess.check_output(
        [command, "tag", "-"], input=json.dumps(event), text=True, cwd=tmp_path
    )
    assert json.loads(tagged)["group"] == "question"
    refused = subprocess.run(
        [command, "train", "--recipe", "swda", "--out", "m"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert refused.returncode == 1 and "`train` extra" in refused.stderr

    deployment.worker(command=[command])
    Publisher(broker.config, deployment.input).events([event])
    assert Reader(broker, deployment.labels).values(1)[0]["group"] == "question"


def test_the_pipecat_example():
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "pipecat_interruptions.py"], text=True, timeout=120
    )
    assert [line.split(": ")[1] for line in printed.splitlines()] == ["the bot talks on"] * 2 + [
        "interrupts"
    ]
