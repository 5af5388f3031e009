"""The catalog's copy in a compacted topic, from which a store that lost it gets it back."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

import msgspec
from kafka import KafkaConsumer, TopicPartition

from streamer.errors import Unavailable
from streamer.models import Catalog, Entry
from streamer.store.protocol import FORMAT, Stale, Store, check_format
from streamer.stream.cluster import Cluster, Partition
from streamer.stream.connecting import connect
from streamer.stream.publisher import Publisher, Record

log = logging.getLogger(__name__)


class _Envelope(msgspec.Struct):
    format: int
    entry: msgspec.Raw


class CatalogTopic:
    """Safe to share between threads."""

    def __init__(self, cluster: Cluster, publisher: Publisher) -> None:
        self._cluster, self._publisher = cluster, publisher
        self._lock = threading.Lock()
        self._partition: Partition | None = None
        self._position = 0
        self._best: dict[str, Entry] = {}
        self._last: dict[str, Entry] = {}  # which is what compaction will keep

    def reconcile(self, store: Store) -> Catalog:
        """Give the store and the topic each other's newer entries, and return the result."""
        with self._lock:
            self._read_to_end()
            catalog = self._restore(store)
            changed = [e for name, e in catalog.entries.items() if self._last.get(name) != e]
            for sent in [self._publisher.send(self._record(entry)) for entry in changed]:
                self._publisher.confirm(sent)
            return catalog

    def has_news(self) -> bool:
        """Whether the topic has been written to since `reconcile` last read it."""
        with self._lock:
            if self._partition is None:
                return True
            return self._cluster.end_offsets([self._partition])[self._partition] != self._position

    def _restore(self, store: Store) -> Catalog:
        while True:
            catalog = store.catalog()
            newer = {
                name: entry
                for name, entry in self._best.items()
                if _outranks(entry, catalog.entries.get(name))
            }
            # Even an empty catalog gets a stamp, so that losing it can be noticed.
            if catalog.stamp and not newer:
                return catalog
            with suppress(Stale):
                stamp = store.put(list(newer.values()), catalog.stamp)
                if newer:
                    log.info("restored %d definitions from Kafka to %s", len(newer), store.address)
                return Catalog(stamp, catalog.entries | newer)

    def _read_to_end(self) -> None:
        topic = self._cluster.topics.models
        partition = self._cluster.ensure([topic])[topic][0]
        if partition != self._partition:
            self._partition, self._position, self._last = partition, 0, {}
        end = self._cluster.end_offsets([partition])[partition]
        if self._position >= end:
            return
        with self._cluster.failures():
            consumer = connect(
                KafkaConsumer,
                **self._cluster.options,
                allow_auto_create_topics=False,
                auto_offset_reset="earliest",
                fetch_max_wait_ms=10,
            )
            try:
                self._read(consumer, TopicPartition(topic, 0), end)
            finally:
                consumer.close()

    def _read(self, consumer: Any, partition: Any, end: int) -> None:
        consumer.assign([partition])
        consumer.seek(partition, self._position)
        deadline = time.monotonic() + 5
        while self._position < end:
            for record in consumer.poll(timeout_ms=200).get(partition, []):
                deadline = time.monotonic() + 5
                if record.value is not None:
                    self._take(record.value, record.offset)
            self._position = consumer.position(partition, timeout_ms=1_000) or self._position
            if time.monotonic() > deadline:
                raise Unavailable(f"cannot read {partition.topic} from {self._cluster.address}")

    def _take(self, value: bytes, offset: int) -> None:
        topic = self._cluster.topics.models
        try:
            envelope = msgspec.json.decode(value, type=_Envelope)
            check_format(envelope.format, f"the topic {topic}")
            entry = msgspec.json.decode(envelope.entry, type=Entry)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            log.warning("%s, offset %d, is not a definition; passing over it", topic, offset)
            return
        self._last[entry.name] = entry
        if _outranks(entry, self._best.get(entry.name)):
            self._best[entry.name] = entry

    def _record(self, entry: Entry) -> Record:
        value = msgspec.json.encode({"format": FORMAT, "entry": entry})
        return Record(self._cluster.topics.models, value, entry.name.encode())


def _outranks(entry: Entry, other: Entry | None) -> bool:
    if other is None or entry.revision != other.revision:
        return other is None or entry.revision > other.revision
    return entry != other and msgspec.json.encode(entry) > msgspec.json.encode(other)
