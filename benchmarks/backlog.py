"""A workload's records in Kafka, sent once and read by every contender in every round."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TypeAlias

import confluent_kafka
import msgspec
from kafka import KafkaAdminClient, KafkaProducer

import streamer
from benchmarks.own_format import MODEL, OwnFormat
from benchmarks.workloads import Counts, Workload, expected
from streamer.kafka.cluster import Cluster, Partition
from streamer.settings import Settings

Chunks: TypeAlias = Iterable[tuple[list[bytes], list[bytes]]]
Send: TypeAlias = Callable[["Backlog", Chunks], None]

_PARTITIONS = 6


class Backlog(msgspec.Struct, frozen=True):
    kafka: str
    prefix: str
    workload: Workload
    size: int
    """In records, or in observations if a record holds several."""

    @property
    def namespace(self) -> str:
        return f"{self.prefix}-{self.workload.name}"

    @property
    def topic(self) -> str:
        return self.workload.topic(self.prefix)

    @property
    def counts(self) -> Counts:
        """Of its first model, which is the only one that a peer is asked for."""
        return next(iter(expected(self.workload, self.size).values()))


class _Homes(dict[bytes, int]):
    """Each key's partition. With a hash, skewed keys would leave one of a peer's threads idle."""

    def __init__(self) -> None:
        self._loads = [0] * _PARTITIONS

    def place(self, keys: list[bytes]) -> None:
        for key, n in Counter(keys).most_common():
            if key not in self:
                self[key] = self._loads.index(min(self._loads))
            self._loads[self[key]] += n


def with_librdkafka(backlog: Backlog, chunks: Chunks) -> None:
    """With its default batching."""
    settings = {"enable.idempotence": True, "compression.type": backlog.workload.compression}
    producer = confluent_kafka.Producer({"bootstrap.servers": backlog.kafka, **settings})
    produce, topic = producer.produce, backlog.topic
    homes = _Homes()
    for keys, values in chunks:
        homes.place(keys)
        for key, value in zip(keys, values, strict=True):
            while True:
                try:
                    produce(topic, value, key, homes[key])
                    break
                except BufferError:
                    producer.poll(0.01)
        producer.poll(0)
    producer.flush()


def with_kafka_python(backlog: Backlog, chunks: Chunks) -> None:
    with closing(KafkaProducer(bootstrap_servers=backlog.kafka)) as producer:
        for keys, values in chunks:
            for key, value in zip(keys, values, strict=True):
                producer.send(backlog.topic, value, key)
        producer.flush()


def partitions(backlog: Backlog) -> dict[Partition, int]:
    """How many records each partition holds, in order. The topic is made unless it is there."""
    with closing(Cluster(Settings(kafka=backlog.kafka, namespace=backlog.namespace))) as cluster:
        if not cluster.partitions([backlog.topic]):
            with closing(KafkaAdminClient(bootstrap_servers=backlog.kafka)) as admin:
                admin.create_topics({backlog.topic: {"num_partitions": _PARTITIONS}})
                admin.wait_for_topics([backlog.topic])
        ends = cluster.end_offsets(cluster.partitions([backlog.topic])[backlog.topic])
    return dict(sorted(ends.items()))


def load(backlog: Backlog, send: Send = with_librdkafka) -> Backlog:
    """Send its records, unless an earlier call did."""
    if not any(partitions(backlog).values()):
        print(f"Sending {backlog.size:,} events to {backlog.topic}", file=sys.stderr)
        if isinstance(backlog.workload, OwnFormat) and backlog.workload.batched:
            with streamer.connect(kafka=backlog.kafka, namespace=backlog.namespace) as beliefs:
                for key, success in backlog.workload.flips(backlog.size):
                    beliefs.observe(MODEL, key, success=success)
        else:
            send(backlog, backlog.workload.records(backlog.size))
    return backlog
