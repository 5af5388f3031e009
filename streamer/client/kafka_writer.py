"""Writes that go through Kafka, to be counted by the workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, cast

import msgspec

from streamer.client.recounting import caught_up, retained
from streamer.client.spool import Spool
from streamer.client.waiting import Uncounted
from streamer.client.writers import Wait
from streamer.core.failed_writes import FailedWrites
from streamer.core.observations import Observation
from streamer.counting import defining, deleting
from streamer.counting.forgetting import Forget, Forgotten, forget
from streamer.errors import StreamerError
from streamer.kafka.cluster import Cluster, Partition
from streamer.kafka.models_topic import ModelsTopic
from streamer.kafka.packing import pack
from streamer.kafka.positions import Positions
from streamer.kafka.publisher import InFlight, Outgoing, Publisher
from streamer.settings import Settings
from streamer.store.changes import Mark
from streamer.store.protocol import Store, WorkerStore

if TYPE_CHECKING:
    from streamer.counting.tally import Tally
    from streamer.mapping.chunks import Chunk


class KafkaWriter:
    """The Writer protocol. `store` gives the workers' store, which only some calls need."""

    admission = None

    def __init__(
        self, settings: Settings, store: Callable[[], Store], failed: FailedWrites
    ) -> None:
        self.cluster = Cluster(settings)
        self._store, self._failed = store, failed
        self._publisher = Publisher(self.cluster)
        self._uncounted = Uncounted(store, self._publisher.destinations.partitions)
        self._flight = InFlight(self._publisher, failed, self._uncounted.add)
        self._catalog = ModelsTopic(self.cluster, self._publisher)

    def send(self, observations: Sequence[Observation]) -> None:
        unsent = len(observations)
        try:
            for record in self._pack(observations):
                self._flight.add(self._publisher.send(record))
                unsent -= record.observations
        except StreamerError as error:
            self._failed.add(max(unsent, 1), error)

    def flush(self) -> Wait:
        self._flight.land()
        return self._uncounted.wait(self._uncounted.ends())

    def held(self, chunk: "Chunk") -> bytes:
        return msgspec.json.encode(chunk.observations())

    def write(self, tally: "Tally", spool: Spool, committing: Callable[[], object]) -> Wait:
        from streamer.counting.receipt import fill_in

        def commit() -> None:
            fill_in(committing(), tally, is_partial=True)

        parts = (msgspec.json.decode(part, type=list[Observation]) for part in spool)
        records = chain.from_iterable(map(self._pack, parts))
        ends = self._publisher.publish(records, spool.size, commit)
        for partition, end in ends.items():
            self._uncounted.add(partition, end)
        return self._uncounted.wait(ends)

    def define(self, definitions: Mapping[str, Mapping[str, object]]) -> None:
        store = self._store()
        self._catalog.reconcile(store)
        defining.define(store, definitions, self.cluster.topics.names)
        catalog = self._catalog.reconcile(store, required=definitions)
        # From now on, its answers depend on workers. With Kafka, the store is always Redis.
        cast("WorkerStore", store).note_counted(catalog.stamp, [(None, Mark(0))])

    def delete(self, selection: deleting.Selection) -> list[str]:
        store = self._store()
        self._catalog.reconcile(store)
        names = deleting.delete(store, selection, self._offsets(store, self.cluster.end_offsets))
        clearings = (name for name, entry in store.catalog().entries.items() if entry.cleared)
        self._catalog.reconcile(store, required={*names, *clearings})
        return names

    def forget(self, name: str, asked: Forget) -> Forgotten:
        store, cluster = self._store(), self.cluster
        self._catalog.reconcile(store)
        topics = store.read(name).model.topics
        return forget(
            store,
            name,
            asked,
            ends=lambda: self._offsets(store, cluster.end_offsets, topics),
            firsts=lambda: self._offsets(store, cluster.first_offsets, topics),
            recorded=lambda: self._catalog.reconcile(store, required=[name]),
        )

    def recount(self, name: str, accept_loss: bool) -> Wait:
        store = self._store()
        self._catalog.reconcile(store)
        ends = retained(store, self.cluster, name, accept_loss)
        entry = deleting.restart(store, name, self._offsets(store, self.cluster.end_offsets))
        self._catalog.reconcile(store, required=[name])
        return caught_up(store, self.cluster, entry, ends)

    def caught_up(self, name: str) -> Wait:
        store, cluster = self._store(), self.cluster
        reading = store.read(name)

        def ends(topics: Sequence[str]) -> dict[Partition, int]:
            found = cluster.partitions(topics).values()
            return cluster.end_offsets(chain.from_iterable(found), stable=True)

        own, mapped = ends(cluster.topics.observations), ends(reading.model.topics)
        yield from self._uncounted.wait(own)
        yield from caught_up(store, cluster, reading.entry, mapped)

    def close(self) -> None:
        self._publisher.close()
        self.cluster.close()

    def _pack(self, observations: Sequence[Observation]) -> Iterator[Outgoing]:
        return pack(observations, self.cluster.topics, self._publisher.destinations.room)

    def _offsets(
        self,
        store: Store,
        read: Callable[[Iterable[Partition]], dict[Partition, int]],
        mapped: Sequence[str] = (),
    ) -> dict[str, int]:
        """Of our own topics and these, by the names under which partitions are stored."""
        topics = self.cluster.partitions([*self.cluster.topics.observations, *mapped])
        found = read([p for partitions in topics.values() for p in partitions])
        as_stored = Positions.of(self.cluster.topics, store).as_stored
        return {as_stored(partition).name: offset for partition, offset in found.items()}
