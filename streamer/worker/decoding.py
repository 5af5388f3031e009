"""A batch into a tally, and what it refuses into dead letters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias, cast

from streamer.core.mappings import Source
from streamer.core.observations import Observation, decode, decode_singles
from streamer.core.times import format_time
from streamer.counting.tally import Tally
from streamer.errors import BadObservation
from streamer.kafka.batches import Batch, Slice
from streamer.kafka.cluster import Partition
from streamer.kafka.positions import Lane
from streamer.kafka.records import SHOWN_BYTES, Record
from streamer.store.changes import DeadLetter, Progress
from streamer.worker.repeats import add_repeats

Decoder: TypeAlias = Callable[[bytes], Sequence[Observation | BadObservation]]


def add_batch(
    tally: Tally, progress: Progress, batch: Batch, lanes: Sequence[Lane]
) -> Iterator[int]:
    """Add a part of the batch for each lane and yield its number of records, until told to stop.

    At each yield, `progress` holds the offsets that go with the tally.
    """
    name, position = batch.partition.name, min(lane.position for lane in lanes)
    entries = tally.catalog.entries.values()
    starts = {e.name: e.starts[name] for e in entries if e.starts.get(name, 0) > position}
    is_simple = len(lanes) == 1 and not lanes[0].entry and not starts
    if is_simple and (records := add_repeats(tally, batch, position)):
        progress.offsets[lanes[0].name] = lanes[0].stored, batch.end
        yield records
        return
    for piece in batch.slices(position):
        for lane in lanes:
            if lane.position < piece.end:
                own = piece if lane.position <= position else piece.since(lane.position)
                mapper = _mapper_of(lane)
                _add_slice(tally, progress, batch.partition, own, mapper, {} if mapper else starts)
                progress.offsets[lane.name] = lane.stored, piece.end
        position = piece.end
        yield len(piece.records)


def _add_slice(
    tally: Tally,
    progress: Progress,
    partition: Partition,
    piece: Slice,
    mapper: Decoder | None,
    starts: Mapping[str, int],
) -> None:
    """`mapper` reads an existing topic's records; without one they are in our wire format.

    `starts` gives, for models that have been deleted, the offset from which they count again.
    """
    for offset, error, shown in piece.refusals:
        progress.refuse(_letter(partition, Record(offset, -1, shown), error, tally.now))
    observations, values = None, [record.value for record in piece.records]
    if mapper is None and not starts and all(values):
        observations = decode_singles(cast("list[bytes]", values))
    origins = piece.records
    if observations is None:
        observations, origins = [], []
        for record in piece.records:
            if record.value is None:  # a tombstone
                continue
            items = (mapper or decode)(record.value)
            if not starts and set(map(type, items)) == {Observation}:
                observations += cast("list[Observation]", items)
                origins += [record] * len(items)
                continue
            for place, item in enumerate(items):
                if isinstance(item, BadObservation):
                    error = item.at(f"item {place + 1}") if len(items) > 1 else item
                    progress.refuse(_letter(partition, record, error, tally.now))
                elif not starts or record.offset >= starts.get(item.model, 0):
                    observations.append(item)
                    origins.append(record)

    def arrivals() -> list[float]:
        return [r.timestamp / 1000 if r.timestamp >= 0 else tally.now for r in origins]

    for index, error in tally.add(observations, arrivals):
        progress.refuse(_letter(partition, origins[index], error, tally.now))


def _letter(partition: Partition, record: Record, error: BadObservation, now: float) -> DeadLetter:
    return DeadLetter(
        reason=error.reason,
        message=str(error)[:500],
        topic=partition.topic,
        partition=partition.number,
        offset=record.offset,
        payload=(record.value or b"")[:SHOWN_BYTES].decode(errors="replace"),
        time=format_time(int(now)),
    )


def _mapper_of(lane: Lane) -> Decoder | None:
    model = lane.entry and lane.entry.model
    return _mapper(model.name, model.source) if model and model.source else None


@lru_cache(maxsize=1_000)
def _mapper(model: str, source: Source) -> Decoder:
    from streamer.mapping.records import record_mapper

    return record_mapper(model, source)
