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
from benchmarks.own_format import MODEL, REPEATING
from benchmarks.workloads import expected
from streamer.store import lanes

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

    first, *events = REPEATING.flips(backlog.size)
    expected(backlog.workload, backlog.size)  # is worked out before the clock starts
    send([first])
    counting.until_counted(backlog, 1)
    began, cpu_before = time.perf_counter(), cpu()
    send(events)
    counting.until_counted(backlog)
    run = Run(len(events), time.perf_counter() - began, cpu() - cpu_before)
    counting.check(backlog)
    return run


def latencies(backlog: Backlog) -> tuple[NDArray[np.float64], float]:
    """Seconds from each record's acknowledgement until Redis has it, and the rate that was kept.

    A commit stores offsets with counts, so a record is visible once the offset has passed it.
    """
    events = [e for c in backlog.workload.records(backlog.size) for e in zip(*c, strict=True)]
    codec = {"compression.type": backlog.workload.compression}
    producer = confluent_kafka.Producer({"bootstrap.servers": backlog.kafka, **codec})
    acknowledged: list[tuple[float, int, int]] = []
    looks: list[tuple[float, dict[str, int]]] = []

    def note(_: object, message: confluent_kafka.Message) -> None:
        acknowledged.append((time.perf_counter(), message.partition() or 0, message.offset() or 0))

    with ours.worker(backlog) as counting:
        producer.produce(backlog.topic, events[0][1], events[0][0])
        store = counting.beliefs.store
        counting.process.until(lambda: sum(store.offsets().values()))
        began, sent = time.perf_counter(), 1

        def step() -> bool:
            nonlocal sent
            for key, value in events[sent : int((time.perf_counter() - began) * RATE)]:
                producer.produce(backlog.topic, value, key, on_delivery=note)
                sent += 1
            producer.poll(0.001)
            offsets = {n.removesuffix(lanes.reader_of(n)): at for n, at in store.offsets().items()}
            looks.append((time.perf_counter(), offsets))
            return sum(offsets.values()) >= len(events) and len(acknowledged) == len(events) - 1

        counting.process.until(step, pause=0)
        counting.check(backlog)

    times, numbers, offsets = np.array(acknowledged).T
    looked, visible = np.array([at for at, _ in looks]), np.empty_like(times)
    for partition in partitions(backlog):
        stored = [found.get(partition.name, 0) for _, found in looks]
        here = numbers == partition.number
        visible[here] = looked[np.searchsorted(stored, offsets[here], side="right")]
    return np.maximum(visible - times, 0), len(times) / (times.max() - began)
