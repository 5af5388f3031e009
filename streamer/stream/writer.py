"""Writes that go through Kafka, to be counted by the workers."""

import time
from collections.abc import Callable, Mapping, Sequence

from streamer.errors import NotCounted, StreamerError
from streamer.losses import Losses
from streamer.observations import Observation
from streamer.settings import Settings
from streamer.spool import Spool
from streamer.store import defining
from streamer.store.protocol import Store
from streamer.stream.catalog_topic import CatalogTopic
from streamer.stream.cluster import Cluster, Partition
from streamer.stream.packing import pack
from streamer.stream.publisher import InFlight, Publisher


class KafkaWriter:
    """The Writer protocol. `store` gives the workers' store, which only some calls need."""

    def __init__(self, settings: Settings, store: Callable[[], Store], losses: Losses) -> None:
        self.cluster = Cluster(settings)
        self._store, self._losses = store, losses
        self._publisher = Publisher(self.cluster)
        self._flight = InFlight(self._publisher, losses)
        self._catalog = CatalogTopic(self.cluster, self._publisher)
        self._written: dict[Partition, int] = {}

    def send(self, observations: Sequence[Observation]) -> None:
        unsent = len(observations)
        try:
            for record in pack(observations, self.cluster.topics):
                self._flight.add(self._publisher.send(record))
                unsent -= record.observations
        except StreamerError as error:
            self._losses.add(max(unsent, 1), error)

    def flush(self, wait: float | None) -> None:
        ends = self._flight.land()
        if wait is not None and self._losses.first is None:
            self._wait(ends, wait)
            self._wait(dict(self._written), wait)

    def write(self, spool: Spool, wait: float | None, committing: Callable[[], object]) -> None:
        if wait is not None:
            self._store()  # refuse now, not after the write
        records = (record for chunk in spool for record in pack(chunk, self.cluster.topics))
        ends = self._publisher.publish(records, spool.size, committing)
        self._written |= ends
        if wait is not None:
            self._wait(ends, wait)

    def define(self, definitions: Mapping[str, Mapping[str, object]]) -> None:
        store = self._store()
        self._catalog.reconcile(store)
        defining.define(store, definitions, self.cluster.topics)
        self._catalog.reconcile(store)

    def delete(self, name: str) -> None:
        store = self._store()
        self._catalog.reconcile(store)
        topics = self.cluster.partitions(self.cluster.topics.observations)
        ends = self.cluster.end_offsets(p for partitions in topics.values() for p in partitions)
        defining.delete(store, name, {partition.name: end for partition, end in ends.items()})
        self._catalog.reconcile(store)

    def close(self) -> None:
        self._publisher.close()
        self.cluster.close()

    def _wait(self, ends: Mapping[Partition, int], patience: float) -> None:
        """Until the workers have passed `ends`, or have not moved for `patience` seconds."""
        least, deadline, pause = None, 0.0, 0.002
        while ends:
            offsets = self._store().offsets()
            behind = sum(max(end - offsets.get(p.name, 0), 0) for p, end in ends.items())
            if not behind:
                return
            if least is None or behind < least:
                least, deadline = behind, time.monotonic() + patience
            elif time.monotonic() > deadline:
                raise NotCounted(
                    f"Kafka has the observations, so do not send them again, but no worker has "
                    f"counted them in {patience:g} s; is `streamer worker` running?"
                )
            time.sleep(pause)
            pause = min(pause * 1.5, 0.05)
