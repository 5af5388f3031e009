"""A slice of records into a tally, and what it refuses into dead letters."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, cast

from streamer.changes import DeadLetter, Progress
from streamer.errors import BadObservation
from streamer.observations import Observation, decode, decode_singles
from streamer.stream.batches import KafkaRecord, Slice
from streamer.stream.cluster import Partition
from streamer.tally import Tally
from streamer.times import format_time

Decoder: TypeAlias = Callable[[bytes], Sequence[Observation | BadObservation]]

_PAYLOAD_BYTES = 200


def add_slice(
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
    observations = None
    if mapper is None and not starts and all(piece.values):
        observations = decode_singles(cast("list[bytes]", piece.values))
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


def _letter(
    partition: Partition, record: KafkaRecord, error: BadObservation, now: float
) -> DeadLetter:
    return DeadLetter(
        reason=error.reason,
        message=str(error)[:500],
        topic=partition.topic,
        partition=partition.number,
        offset=record.offset,
        payload=(record.value or b"")[:_PAYLOAD_BYTES].decode(errors="replace"),
        time=format_time(int(now)),
    )
