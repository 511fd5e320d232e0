import pytest

from tests.faults.suite import Suite
from tests.harness.processes import Broker


@pytest.fixture(scope="module")
def own_broker(kafka_jars, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("faults")) as broker:
        yield broker


@pytest.mark.parametrize(
    ("strays", "faults"),
    [
        (
            False,
            "kill_after_await_outputs kill_after_commit_offsets clean_stop "
            "pause refuse_labels kill_broker",
        ),
        (True, "kill_after_store_states join_and_leave refuse_states kill pause_broker backlog"),
    ],
)
def test_labels_equal_an_undisturbed_run(own_broker, strays, faults):
    verdict = Suite(own_broker, seed=3, strays=strays, session_seconds=6).run(faults.split())
    assert verdict.kept_the_promise, verdict
    assert verdict.repeats > 0, "no fault caused a replay"


def test_the_suite_catches_a_commit_that_comes_before_the_states(own_broker):
    order = "await_outputs commit_offsets store_states delete_states"
    verdict = Suite(own_broker, seed=4, session_seconds=6, order=order).run(
        ["kill_after_commit_offsets"]
    )
    assert verdict.wrong > 0


def test_the_suite_catches_a_checkpoint_that_does_not_wait_for_labels(own_broker):
    order = "store_states commit_offsets delete_states"
    verdict = Suite(own_broker, seed=5, session_seconds=6, order=order).run(
        ["refuse_labels"], patience=4
    )
    assert verdict.lost > 0
