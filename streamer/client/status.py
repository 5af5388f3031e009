"""The state of the whole pipeline: lag, workers, rate, dead letters, skips and memory."""

from typing import TYPE_CHECKING

from streamer.core.models import Entry
from streamer.queries.operations import Report, live_workers
from streamer.queries.question import Answer
from streamer.store import lanes
from streamer.store.protocol import Store

if TYPE_CHECKING:
    from streamer.kafka.cluster import Cluster, Partition


class PartitionStatus(Answer, frozen=True, kw_only=True):
    topic: str
    partition: int
    offset: int
    """Of the next record to count."""
    end: int
    lag: int
    """In records, each of which may hold many observations."""
    worker: str | None


class Status(Answer, frozen=True, kw_only=True):
    store: str
    kafka: str | None
    lag: int | None
    """None when Kafka is not set."""
    rate: float
    """Observations that the workers count each second."""
    dead_letters: int
    workers: list[Report]
    partitions: list[PartitionStatus]
    skipped: dict[str, dict[str, int]]
    """For each model that has left out records of its topic: how many, by cause."""
    warnings: dict[str, list[str]]
    """For each model whose mapping seems to have a slip, or whose topic is not found."""
    memory: dict[str, int] | None = None
    """An estimate of each model's bytes, the largest first. None if Redis will not tell."""


def status(store: Store, cluster: "Cluster | None", memory: bool = False) -> Status:
    workers = live_workers(store)
    partitions = _partitions(store, cluster, workers) if cluster else []
    entries = sorted(store.catalog().entries.items())
    skips = {name: store.skips(e) for name, e in entries if e.model and e.model.topics}
    warnings = {name: s.standing for name, s in skips.items() if s.standing}
    seen = {partition.topic for partition in partitions}
    for name, entry in entries if cluster else ():
        for topic in sorted(set(entry.model.topics if entry.model else ()) - seen):
            unseen = f"the topic {topic} does not exist or is forbidden, so its lag is not shown"
            warnings[name] = [*warnings.get(name, ()), unseen]
    return Status(
        store=store.address,
        kafka=cluster.settings.kafka if cluster else None,
        lag=sum(partition.lag for partition in partitions) if cluster else None,
        rate=sum(worker.rate for worker in workers),
        dead_letters=sum(store.dead_letter_totals().values()),
        workers=workers,
        partitions=partitions,
        skipped={name: dict(s.causes.most_common()) for name, s in skips.items() if s.causes},
        warnings=warnings,
        memory=_memory(store, [entry for _, entry in entries if entry.model]) if memory else None,
    )


def _memory(store: Store, entries: list[Entry]) -> dict[str, int] | None:
    samples = min(max(10_000 // max(len(entries), 1), 5), 400)  # keys of each model
    if (sizes := store.memory(entries, samples)) is None:
        return None
    return dict(sorted(zip((e.name for e in entries), sizes, strict=True), key=lambda p: -p[1]))


def _partitions(store: Store, cluster: "Cluster", workers: list[Report]) -> list[PartitionStatus]:
    from streamer.kafka.positions import Positions  # imports kafka-python

    positions = Positions.of(cluster.topics, store)
    partitions = sorted(p for each in cluster.partitions(positions.readers).values() for p in each)
    ends = cluster.end_offsets(partitions)

    def counted_to(partition: "Partition") -> int:
        """Also if the topic has got its first id, and no worker has yet seen that."""
        found, offsets = positions.lanes(partition), positions.offsets
        stored = (max(lane.position, lanes.offset_of(lane.name, offsets)) for lane in found)
        return min(stored, default=0)

    newest_last = sorted(workers, key=lambda worker: worker.time)
    owners = {owned: worker.name for worker in newest_last for owned in worker.partitions}
    return [
        PartitionStatus(
            topic=partition.topic,
            partition=partition.number,
            offset=(offset := counted_to(partition)),
            end=ends[partition],
            lag=max(ends[partition] - offset, 0),
            worker=owners.get((partition.topic, partition.number)),
        )
        for partition in partitions
    ]
