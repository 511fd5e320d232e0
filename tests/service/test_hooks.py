"""What has to be read again when the pin of Faust, mode or aiokafka moves."""

import asyncio
import codecs
from importlib.metadata import version

import faust
import pytest
from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from faust.stores import memory
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver

from stream_tagger.kafka.hooks import accept_any_header_name
from stream_tagger.service import hooks, worker


@pytest.mark.parametrize(
    ("package", "checked"),
    [("faust-streaming", "0.15.3"), ("mode-streaming", "0.7.1"), ("aiokafka", "0.14.0")],
)
def test_the_hooks_were_checked_against_this_version(package, checked):
    assert version(package) == checked, (
        f"check kafka/hooks.py and service/hooks.py against the new {package}, "
        "run `make faults`, and then change this test"
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (hooks._Consumer, driver.Consumer),
        (hooks._SameLoop, driver.AIOKafkaConsumerThread),
        (hooks._Store, memory.Store),
        (worker._Tables, TableManager),
    ],
)
def test_every_override_still_overrides_something(ours, theirs):
    for name, method in vars(ours).items():
        if callable(method):
            original = getattr(theirs, name)
            assert asyncio.iscoroutinefunction(method) == asyncio.iscoroutinefunction(original)


def test_the_private_names_exist():
    assert callable(faust.App._create_directories) and hasattr(faust.Table, "_data")


@pytest.mark.parametrize("compression", [0, 1])
def test_a_bad_header_name_is_read_past_with_pythons_codecs_untouched(compression, monkeypatch):
    class Undecodable(str):
        def encode(self, *_):
            return b"\xff\xfe"

    monkeypatch.delattr(codecs, "register_error")
    batch = _DefaultRecordBatchBuilderPy(2, compression, 0, -1, -1, 0, 10_000)
    for offset, headers in enumerate(([], [], [(Undecodable("ab"), b"x"), ("é", b"y")], [])):
        batch.append(offset, 0, b"key", b"value" * 50, headers)
    accept_any_header_name()
    records = fetcher.MemoryRecords(bytes(batch.build()))
    found = list(
        fetcher.PartitionRecords(TopicPartition("t", 0), records, [], 1, None, None, True, 1)
    )
    assert [record.offset for record in found] == [1, 2, 3]
    assert found[1].headers == (("\ufffd\ufffd", b"x"), ("é", b"y"))
