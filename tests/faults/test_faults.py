import pytest

from harness.processes import Broker, Cluster
from tests.faults.suite import Suite


@pytest.fixture(scope="module")
def own_broker(kafka_jars, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("faults")) as broker:
        yield broker


@pytest.mark.parametrize(
    ("trust_keys", "faults"),
    [
        (
            False,
            "kill_after_store_states join_and_leave refuse_inbox small_behind_refused "
            # librdkafka can crash if the broker restarts after a topic was made again.
            "pause kill_after_await_outputs kill_broker backlog recreate_input",
        ),
        (
            True,
            "kill_after_store_states clean_stop refuse_states pause_broker refuse_labels_and_kill",
        ),
    ],
)
def test_labels_equal_an_undisturbed_run(own_broker, trust_keys, faults):
    verdict = Suite(own_broker, seed=3, trust_keys=trust_keys, session_seconds=6).run(
        faults.split()
    )
    assert verdict.kept_the_promise, verdict
    assert verdict.repeats > 0, "no fault caused a replay"


def test_three_replicated_brokers_are_killed_in_turn(kafka_jars, tmp_path):
    with Cluster(tmp_path) as cluster:
        verdict = Suite(cluster, seed=6, session_seconds=6, rate=100).run(["kill_replica"] * 3)
    assert verdict.kept_the_promise, verdict


def test_the_suite_catches_a_commit_that_comes_before_the_states(own_broker):
    order = "await_outputs commit_offsets store_states delete_states"
    verdict = Suite(own_broker, seed=4, session_seconds=6, order=order).run(
        ["kill_after_commit_offsets"]
    )
    assert verdict.wrong > 0


def test_the_suite_catches_a_checkpoint_that_does_not_wait_for_labels(own_broker):
    order = "store_states commit_offsets delete_states"
    verdict = Suite(own_broker, seed=5, session_seconds=6, order=order).run(
        ["refuse_labels_and_kill"], patience=12
    )
    assert verdict.lost > 0
