"""What a recount checks before it empties a model, and waiting for its end."""

from collections.abc import Iterator, Mapping

from streamer.client.waiting import Patience
from streamer.core.models import Entry
from streamer.errors import Conflict, NotCounted
from streamer.kafka.cluster import Cluster, Partition
from streamer.kafka.positions import Positions
from streamer.store import lanes
from streamer.store.opening import allowing_behind
from streamer.store.protocol import Store


def retained(store: Store, cluster: Cluster, name: str, accept_loss: bool) -> dict[Partition, int]:
    """Where the model's topics end. Raises Conflict if a recount would lose counts."""
    reading = allowing_behind(store).read(name)  # a recount is one way to mend such a shard
    if not (topics := reading.model.topics):
        raise Conflict(f'"{name}" has no topic to count again')
    partitions = [partition for each in cluster.partitions(topics).values() for partition in each]
    named = " or ".join(topics)
    if not partitions:
        raise Conflict(f'the topic of "{name}", {named}, does not exist or is forbidden')
    if reading.observations and not accept_loss:
        positions = Positions.of(cluster.topics, store)
        if gone := _gone(reading.entry, positions, cluster.first_offsets(partitions)):
            raise Conflict(
                f'{named} no longer has {gone:,} of the records that "{name}" has read, so '
                "a recount would lose their counts. Export the model if you need them, and then "
                "add --accept-data-loss"
            )
    return cluster.end_offsets(partitions, stable=True)


def caught_up(
    store: Store, cluster: Cluster, entry: Entry, ends: Mapping[Partition, int]
) -> Iterator[float]:
    """Pauses, until the model has reached `ends` or has stalled."""
    stall = Patience()
    while True:
        positions = Positions.of(cluster.topics, store)
        if positions.catalog.entries.get(entry.name, entry).generation != entry.generation:
            raise Conflict(f'"{entry.name}" was deleted or emptied while the workers caught up')
        behind = sum(max(end - _reached(entry, positions, p), 0) for p, end in ends.items())
        if not behind:
            return
        if stall.has_run_out(behind):
            raise NotCounted(
                f'no worker has counted the topic of "{entry.name}" in {stall.seconds:g} s; is '
                "`streamer worker` running? If so, its log says what it waits for, and the "
                "counting goes on after that"
            )
        yield 0.05


def _reached(entry: Entry, positions: Positions, partition: Partition) -> int:
    found = positions.lanes(partition)
    return min((e.position for e in found if e.entry and e.entry.name == entry.name), default=0)


def _gone(entry: Entry, positions: Positions, firsts: Mapping[Partition, int]) -> int:
    """How many offsets the model has passed that are no longer there, in this topic or another."""
    there = {positions.as_stored(partition).name: first for partition, first in firsts.items()}
    reader, gone = lanes.mapped("", entry), 0
    for lane, at in lanes.furthest(positions.offsets).items():
        if lanes.reader_of(lane) == reader:
            partition = lane.removesuffix(reader)
            gone += max(min(there.get(partition, at), at) - entry.starts.get(partition, 0), 0)
    return gone
