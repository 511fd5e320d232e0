from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from stream_tagger.kafka.time_order import TimeOrder


@given(st.lists(st.integers(0, 3), max_size=60), st.randoms())
def test_records_come_out_in_time_order_however_they_are_fetched(partitions, rng):
    logs = {number: [] for number in range(4)}
    for timestamp, number in enumerate(partitions):
        logs[number].append(
            SimpleNamespace(partition=number, timestamp=timestamp, serialized_value_size=300_000)
        )
    order, merged = TimeOrder(), []
    while unfinished := [number for number, log in logs.items() if log]:
        number, count = (
            rng.choice([n for n in unfinished if n not in order.full]),
            rng.randint(1, 5),
        )
        fetched, logs[number] = logs[number][:count], logs[number][count:]
        merged += order.merge({number: fetched}, [number for number, log in logs.items() if log])
    assert [record.timestamp for record in merged] == list(range(len(partitions)))
