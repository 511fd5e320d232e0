"""A limit, not a peer: aiokafka copying each record from one topic to the other."""

import sys

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def relay(broker: str, source: str, sink: str) -> None:
    consumer = AIOKafkaConsumer(
        source, bootstrap_servers=broker, group_id=f"{source}.relay", auto_offset_reset="earliest"
    )
    async with (
        consumer,
        AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer,
    ):
        while True:
            for records in (await consumer.getmany(timeout_ms=200)).values():
                for record in records:
                    await producer.send(sink, record.value, record.key, record.partition)


uvloop.run(relay(*sys.argv[1:4]))
