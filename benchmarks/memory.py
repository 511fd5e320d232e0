"""One worker's memory and recovery time: python -m benchmarks.memory"""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.measure import prepared
from harness.processes import Broker, Deployment, Worker, wait_for
from harness.traffic import Publisher, calls

LIVE = 100_000
SOAK_CALLS = 1_000_000


def peak_megabytes(worker: Worker) -> float:
    """Linux's own high-water mark, which sampling could miss."""
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def megabytes_while_draining(worker: Worker, records: int) -> list[float]:
    samples = []
    while not samples or worker.metric("records_total") < records:
        time.sleep(0.5)
        samples.append(worker.metric("process_resident_memory_bytes") / 1e6)
    return samples


def live_conversations(deployment: Deployment) -> None:
    events = [
        event | {"utterance_id": number} for number, event in enumerate(calls(4 * LIVE, LIVE))
    ]
    Publisher(deployment.broker.config, deployment.input).events(events)
    worker = deployment.worker()
    megabytes_while_draining(worker, len(events))
    time.sleep(3)  # for the last checkpoint
    peak = peak_megabytes(worker)
    print(f"{worker.metric('live_conversations'):,.0f} live conversations: at most {peak:.0f} MB")
    worker.stop()
    began = time.monotonic()
    worker = deployment.worker()
    seconds = time.monotonic() - began
    ready = next(line for line in map(json.loads, worker.log.splitlines()) if "seconds" in line)
    print(
        f"recovered {ready['conversations']:,} in {ready['seconds']} s "
        f"({seconds:.1f} s from the start of the process, using "
        f"{worker.metric('process_cpu_seconds_total'):.1f} s of CPU): "
        f"at most {peak_megabytes(worker):.0f} MB"
    )


def soak(deployment: Deployment) -> None:
    """The whole soak is published first, so it is also a backlog of two million records."""
    publisher, script = Publisher(deployment.broker.config, deployment.input), calls(10_000)
    for number in range(SOAK_CALLS + 1000):
        if number < SOAK_CALLS:
            publisher.send({"text": script[number % len(script)]["text"]}, f"call-{number}")
        if number >= 1000:
            publisher.send({"text": "bye", "end_of_conversation": True}, f"call-{number - 1000}")
    publisher.flush()
    worker = deployment.worker()
    samples = megabytes_while_draining(worker, 2 * SOAK_CALLS)
    tenths = [f"{samples[len(samples) * tenth // 10 - 1]:.0f}" for tenth in range(1, 11)]
    wait_for(lambda: worker.metric("live_conversations") == 0, "the last calls to end")
    print(f"MB after each tenth of {SOAK_CALLS:,} short calls: {', '.join(tenths)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        for scenario in (live_conversations, soak):
            with prepared(broker) as deployment:
                scenario(deployment)
