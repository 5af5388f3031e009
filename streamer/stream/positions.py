"""Who reads which partition, and how far each has got."""

from collections.abc import Mapping
from typing import NamedTuple

from streamer.models import Catalog, Entry
from streamer.store import lanes
from streamer.stream.cluster import Partition, Topics


class Lane(NamedTuple):
    name: str
    entry: Entry | None
    """The model that maps this topic, or None on an observation topic."""
    stored: int | None
    position: int
    """The offset of the next record to count."""


class Positions:
    """The lanes that a catalog implies, at the offsets that the store was last seen to hold."""

    def __init__(self, topics: Topics, catalog: Catalog, offsets: Mapping[str, int]) -> None:
        self.catalog = catalog
        self.offsets = dict(offsets)
        self.readers: dict[str, list[Entry | None]] = {t: [None] for t in topics.observations}
        """By topic. None stands for all models at once."""
        for entry in catalog.entries.values():
            if entry.model and entry.model.source:
                self.readers.setdefault(entry.model.source.topic, []).append(entry)

    def lanes(self, partition: Partition) -> list[Lane]:
        found = []
        for entry in self.readers.get(partition.topic, ()):
            if entry is None:
                name, first = partition.name, 0
            elif has_begun(entry, partition.topic):
                name = lanes.mapped(partition.name, entry)
                first = entry.starts.get(partition.name, 0)
            else:
                continue
            stored = self.offsets.get(name)
            found.append(Lane(name, entry, stored, first if stored is None else stored))
        return found

    def earliest(self, partition: Partition) -> int | None:
        """Where to fetch from: the position of the lane that is furthest behind."""
        return min((lane.position for lane in self.lanes(partition)), default=None)

    def latest(self, partition: Partition) -> int:
        return max((lane.position for lane in self.lanes(partition)), default=0)


def has_begun(entry: Entry, topic: str) -> bool:
    """Whether a worker has noted where in `topic` this model's retained past begins."""
    return any(lanes.topic_of(partition)[0] == topic for partition in entry.starts)
