"""From a Python program to counted: how many a second, and how soon."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from typing import TypeAlias

import confluent_kafka
import numpy as np
from kafka import KafkaProducer
from numpy.typing import NDArray

from benchmarks import ours
from benchmarks.backlog import Backlog, partitions
from benchmarks.measure import Run, cpu_seconds
from benchmarks.workloads import MODEL, check, flips, records

Flips: TypeAlias = list[tuple[str, bool]]

RATE = 10_000
"""Events a second, while latency is measured."""


def observe_each(backlog: Backlog) -> Run:
    with ours.worker(backlog) as counting:
        beliefs = counting.beliefs

        def send(events: Flips) -> None:
            for key, success in events:
                beliefs.observe(MODEL, key, success=success)
            beliefs.flush()

        return _until_counted(send, backlog, counting)


def send_each(backlog: Backlog) -> Run:
    producer = KafkaProducer(bootstrap_servers=backlog.kafka, linger_ms=20, batch_size=1 << 18)
    with ours.worker(backlog) as counting, closing(producer):
        topic = backlog.topic

        def send(events: Flips) -> None:
            for key, success in events:
                event = {"model": MODEL, "key": key, "success": success}
                producer.send(topic, json.dumps(event).encode())
            producer.flush()

        return _until_counted(send, backlog, counting)


def _until_counted(send: Callable[[Flips], None], backlog: Backlog, counting: ours.Counting) -> Run:
    """The first event is not timed: it opens the connections. The CPU is both processes'."""

    def cpu() -> float:
        return time.process_time() + cpu_seconds(counting.process.pid)

    first, *events = flips(backlog.size)
    send([first])
    counting.until_counted(1)
    began, cpu_before = time.perf_counter(), cpu()
    send(events)
    counting.until_counted(backlog.size)
    run = Run(len(events), time.perf_counter() - began, cpu() - cpu_before)
    check("streamer", counting.counts(), backlog.counts)
    return run


def latencies(backlog: Backlog) -> tuple[NDArray[np.float64], float]:
    """Seconds from each record's acknowledgement until Redis has it, and the rate that was kept.

    A commit stores offsets with counts, so a record is visible once the offset has passed it.
    """
    events = [
        e for chunk in records(backlog.workload, backlog.size) for e in zip(*chunk, strict=True)
    ]
    producer = confluent_kafka.Producer({"bootstrap.servers": backlog.kafka})
    acknowledged: list[tuple[float, int, int]] = []
    looks: list[tuple[float, dict[str, int]]] = []

    def note(_: object, message: confluent_kafka.Message) -> None:
        acknowledged.append((time.perf_counter(), message.partition() or 0, message.offset() or 0))

    with ours.worker(backlog) as counting:
        producer.produce(backlog.topic, events[0][1], events[0][0])
        counting.until_counted(1)
        store, began, sent = counting.beliefs.store, time.perf_counter(), 1

        def step() -> bool:
            nonlocal sent
            for key, value in events[sent : int((time.perf_counter() - began) * RATE)]:
                producer.produce(backlog.topic, value, key, on_delivery=note)
                sent += 1
            producer.poll(0.001)
            offsets = store.offsets()
            looks.append((time.perf_counter(), offsets))
            return sum(offsets.values()) >= len(events) and len(acknowledged) == len(events) - 1

        counting.process.until(step, pause=0)
        check("streamer", counting.counts(), backlog.counts)

    times, numbers, offsets = np.array(acknowledged).T
    looked, visible = np.array([at for at, _ in looks]), np.empty_like(times)
    for partition in partitions(backlog):
        stored = [found.get(partition.name, 0) for _, found in looks]
        here = numbers == partition.number
        visible[here] = looked[np.searchsorted(stored, offsets[here], side="right")]
    return np.maximum(visible - times, 0), len(times) / (times.max() - began)
