"""A limit, not a peer: aiokafka, which our worker also uses, copying records with no other work."""

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from benchmarks.peers import Job, given_job


async def relay(job: Job) -> None:
    middle = f"{job.source}.middle"
    routes = {job.source: middle, middle: job.sink} if job.repartitions else {job.source: job.sink}
    consumer = AIOKafkaConsumer(
        *routes,
        bootstrap_servers=job.broker,
        group_id=f"{job.source}.relay",
        auto_offset_reset="earliest",
    )
    producer = AIOKafkaProducer(
        bootstrap_servers=job.broker, enable_idempotence=True, linger_ms=job.tuning.linger_ms
    )
    async with consumer, producer:
        while True:
            for source, records in (await consumer.getmany(timeout_ms=200)).items():
                topic = routes[source.topic]
                for record in records:
                    await producer.send(topic, record.value, record.key, source.partition)


uvloop.run(relay(given_job()))
