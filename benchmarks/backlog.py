"""A workload's records in Kafka, sent once and read by every contender in every round."""

import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TypeAlias

import confluent_kafka
import msgspec
from kafka import KafkaProducer

import streamer
from benchmarks.workloads import MODEL, Counts, Workload, expected, flips, records
from streamer.kafka.cluster import Cluster, Partition
from streamer.settings import Settings

Chunks: TypeAlias = Iterable[tuple[list[bytes], list[bytes]]]
Send: TypeAlias = Callable[[str, str, Chunks], None]


class Backlog(msgspec.Struct, frozen=True):
    kafka: str
    namespace: str
    workload: Workload
    size: int
    """In observations."""

    @property
    def topic(self) -> str:
        if self.workload.mapped:
            return f"{self.namespace}.requests"
        return f"{self.namespace}.{'coins' if self.workload.kind == 'coin' else 'categories'}"

    @property
    def counts(self) -> Counts:
        return expected(self.workload, self.size)


def with_librdkafka(kafka: str, topic: str, chunks: Chunks) -> None:
    """With its default batching, and no compression."""
    producer = confluent_kafka.Producer({"bootstrap.servers": kafka, "enable.idempotence": True})
    produce = producer.produce
    for keys, values in chunks:
        for key, value in zip(keys, values, strict=True):
            while True:
                try:
                    produce(topic, value, key)
                    break
                except BufferError:
                    producer.poll(0.01)
        producer.poll(0)
    producer.flush()


def with_kafka_python(kafka: str, topic: str, chunks: Chunks) -> None:
    with closing(KafkaProducer(bootstrap_servers=kafka)) as producer:
        for keys, values in chunks:
            for key, value in zip(keys, values, strict=True):
                producer.send(topic, value, key)
        producer.flush()


def partitions(backlog: Backlog) -> dict[Partition, int]:
    """How many records each partition holds, in order. The topic is made unless it is there."""
    with closing(Cluster(Settings(kafka=backlog.kafka, namespace=backlog.namespace))) as cluster:
        ends = cluster.end_offsets(cluster.ensure([backlog.topic])[backlog.topic])
    return dict(sorted(ends.items()))


def load(backlog: Backlog, send: Send = with_librdkafka) -> Backlog:
    """Send its records, unless an earlier call did."""
    if not any(partitions(backlog).values()):
        print(f"Sending {backlog.size:,} observations to {backlog.topic}", file=sys.stderr)
        if backlog.workload.batched:
            with streamer.connect(kafka=backlog.kafka, namespace=backlog.namespace) as beliefs:
                for key, success in flips(backlog.size):
                    beliefs.observe(MODEL, key, success=success)
        else:
            send(backlog.kafka, backlog.topic, records(backlog.workload, backlog.size))
    return backlog
