"""The tagger inside a user's own Faust app."""

import sys
import urllib.error
import urllib.request

import faust
import pytest

from harness.processes import ROOT, Broker, Process, free_port, wait_for
from harness.traffic import Publisher, Reader, by_conversation, offline
from stream_tagger.errors import StreamTaggerError
from stream_tagger.service import attach


def test_the_example_reads_labels_and_keeps_its_own_table_across_a_restart(kafka_jars, tmp_path):
    home, port = tmp_path / "home", free_port()
    home.mkdir()
    events = [{"conversation_id": "call-7", "text": "When does it ship?"}] * 2
    with Broker(tmp_path / "kafka") as broker:
        broker.create("asr.utterances", partitions=8)
        for count, event in enumerate(events, 1):
            command = [sys.executable, ROOT / "examples" / "faust_app.py", "worker", "-p", port]
            env = {"BROKER_URL": f"kafka://{broker.address}", "PYTHONPATH": str(ROOT)}
            app = Process(command, tmp_path / "app.log", env, cwd=home)
            try:
                Publisher(broker.config, "asr.utterances").events([event])
                line = f"'call-7' has asked {count} so far"
                wait_for(lambda app=app, line=line: line in app.log or not app.running, line)
                assert line in app.log, app.log
                for page in ("table", "router"):
                    with pytest.raises(urllib.error.HTTPError, match="404"):
                        urllib.request.urlopen(f"http://127.0.0.1:{port}/{page}/")
                assert app.stop() == 0
            finally:
                app.kill()
        assert by_conversation(Reader(broker, "dialogue.acts").values(2)) == offline(events)
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("setting", "value"),
    [("processing_guarantee", "exactly_once"), ("consumer_auto_offset_reset", "latest")],
)
def test_an_app_that_could_lose_records_is_refused(setting, value):
    with pytest.raises(StreamTaggerError, match=setting):
        attach(faust.App("mine", **{setting: value}))
