import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from harness.processes import (
    CLEAN_ENVIRONMENT,
    COMMAND,
    KAFKA_LOCAL,
    ROOT,
    Broker,
    Deployment,
)
from stream_tagger import Tagger

RELEASE = "1d1c756"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """CI installs every tool, so a gap there is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(
            "the real corpora and samples are not part of the project; see docs/development.md"
        )
    return folder


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    command = ["git", "archive", RELEASE, "stream_tagger"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone's history does not reach commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="session")
def kafka_jars():
    fetched = subprocess.run([KAFKA_LOCAL, "--fetch"], capture_output=True, text=True)
    if fetched.returncode:
        unavailable(fetched.stderr.strip())


@pytest.fixture(scope="session")
def broker(kafka_jars, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def deployment(broker):
    with Deployment(broker) as deployment:
        yield deployment


@pytest.fixture
def tagger():
    return Tagger()


def run(*arguments, stdin=b"", env=None, check=True):
    """Run the command as a user would. `.lines` is its output read as JSON Lines."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=CLEAN_ENVIRONMENT | (env or {}),
        timeout=300,
    )
    result.out, result.err = result.stdout.decode(), result.stderr.decode()
    assert "Traceback" not in result.err, result.err
    assert not (check and result.returncode), result.err
    result.lines = [
        json.loads(line) for line in result.stdout.splitlines() if line.startswith(b'{"')
    ]
    return result
