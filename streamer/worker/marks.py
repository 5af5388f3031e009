"""When ids may be freed: once every partition that could repeat one has been counted past it.

A record's timestamp cannot tell that, since a producer may set it to anything. So a worker notes
where the partitions end at some moment. Once the counting has reached all of those offsets,
everything that was written before that moment is counted.
"""

from collections.abc import Collection
from contextlib import suppress

from streamer.core.models import Entry
from streamer.errors import Unavailable
from streamer.kafka.cluster import Cluster, Partition
from streamer.kafka.positions import Positions
from streamer.store.changes import Mark


class Marks:
    """For each model that has ids, the mark to reach next and the last one reached."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._wanted: set[str] = set()
        self._ahead: dict[str, tuple[Entry, Mark]] = {}
        self._reached: dict[str, tuple[Entry, Mark]] = {}

    def reached(self, entries: Collection[Entry]) -> dict[str, Mark]:
        """For models that are about to store ids. Asking is what keeps their marks coming."""
        self._wanted.update(entry.name for entry in entries)
        # A model whose definition has changed may read another topic.
        return {name: mark for name, (entry, mark) in self._reached.items() if entry in entries}

    def advance(self, positions: Positions, partitions: Collection[Partition], now: float) -> None:
        """`now` is on the store's clock, from before the partitions were listed."""
        entries = positions.catalog.entries
        lanes = {lane.name for p in partitions for lane in positions.lanes(p)}
        for name, (entry, mark) in list(self._ahead.items()):
            if entry != entries.get(name) or not lanes >= mark.ends.keys():
                del self._ahead[name]
            elif all(positions.offsets.get(lane, 0) >= end for lane, end in mark.ends.items()):
                self._reached[name] = self._ahead.pop(name)
        if due := (self._wanted & entries.keys()) - self._ahead.keys():
            with suppress(Unavailable):  # a partition without a leader must not stop the others
                ends = self._cluster.end_offsets(partitions)
                for name in due:
                    self._ahead[name] = entries[name], Mark(now, _lane_ends(name, positions, ends))
        self._wanted.clear()


def _lane_ends(model: str, positions: Positions, ends: dict[Partition, int]) -> dict[str, int]:
    """Where the model's lanes end, less those that have never had anything to count."""
    return {
        lane.name: end
        for partition, end in ends.items()
        for lane in positions.lanes(partition)
        if lane.entry is None or lane.entry.name == model
        if lane.stored is not None or lane.position < end
    }
