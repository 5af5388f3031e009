"""A slice of records into a tally, and what it refuses into dead letters."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import cast

import numpy as np
from msgspec.structs import replace

from streamer.core.mappings import Source
from streamer.core.times import MILLISECONDS_FROM, format_time
from streamer.counting.events import RowNumbers, Seconds
from streamer.counting.tally import Tally
from streamer.errors import BadObservation
from streamer.formats.blocks import Fault, Place, Rows
from streamer.formats.json_documents import Documents, from_bytes
from streamer.formats.json_fields import JsonFields
from streamer.formats.json_observations import observations_in
from streamer.kafka.batches import Slice
from streamer.kafka.cluster import Partition
from streamer.kafka.positions import Lane
from streamer.kafka.records import SHOWN_BYTES
from streamer.mapping.chunks import Chunk
from streamer.mapping.observations import chunk_of
from streamer.mapping.plan import Plan, Shared
from streamer.store.changes import DeadLetter, Progress

_MESSAGE_LENGTH = 500
_LETTERS_A_RECORD = 100  # so that one array does not push out every other letter


def add_slice(
    tally: Tally, progress: Progress, partition: Partition, piece: Slice, lanes: Sequence[Lane]
) -> None:
    """Decode the records once, and count them for each of these lanes."""
    now = format_time(int(tally.now))

    def refuse(offset: int, error: BadObservation, payload: bytes) -> None:
        message, shown = str(error)[:_MESSAGE_LENGTH], payload.decode(errors="replace")
        progress.refuse(
            DeadLetter(error.reason, message, partition.topic, partition.number, offset, shown, now)
        )

    for refusal in piece.refusals * len(lanes):
        refuse(*refusal)
    letters = Counter[int]()
    for rows, chunks in _chunks(tally, partition, piece, lanes):
        arrivals = cache(partial(_arrivals, piece, rows, tally.now))
        for chunk in chunks:
            for fault in chunk.added_to(tally, arrivals).faults:
                letters[record := fault.order[0]] += 1
                if letters[record] <= _LETTERS_A_RECORD:
                    refuse(piece.offsets[record], _with_item(fault), _start_of(fault))
                else:
                    progress.count(fault.error.reason)


def _chunks(
    tally: Tally, partition: Partition, piece: Slice, lanes: Sequence[Lane]
) -> Iterator[tuple[Rows, list[Chunk]]]:
    """Some rows at a time, with what they come to for each lane."""
    documents = _documents(piece.values)
    models = (lane.entry and lane.entry.model for lane in lanes)
    if plans := tuple(_plan(m.name, m.source) for m in models if m and m.source):
        for block in _reader(plans).blocks(documents):
            shared: Shared = {}
            yield block, [plan.chunk(block, shared) for plan in plans]
        return
    for rows in observations_in(documents):
        chunk, entries = chunk_of(rows), tally.catalog.entries
        deleted = (entries[each.model] for each in chunk.events if each.model in entries)
        starts = {e.name: e.starts.get(partition.name, 0) for e in deleted if e.starts}
        if starts and max(starts.values()) > piece.offsets[0]:
            chunk = _after_deletion(chunk, starts, np.array(piece.offsets)[_record_of(rows)])
        yield rows, [chunk]


def _documents(values: list[bytes | None]) -> Documents:
    """Their places are the records' positions. A tombstone has none."""
    places: Sequence[int] = range(len(values))
    if not all(values):
        places = [place for place in places if values[place] is not None]
        values = [value for value in values if value is not None]
    return from_bytes(cast("list[bytes]", values), places)


def _after_deletion(chunk: Chunk, starts: Mapping[str, int], offsets: RowNumbers) -> Chunk:
    """`starts` gives, for models that have been deleted, the offset from which they count again."""
    events = [e.only(offsets[e.rows] >= starts.get(e.model, 0)) for e in chunk.events]
    return replace(chunk, events=events)


def _arrivals(piece: Slice, rows: Rows, now: float) -> Seconds:
    seconds = np.array([record.timestamp for record in piece.records], np.int64) / 1000
    for _ in ("microseconds", "nanoseconds"):  # where milliseconds are due
        seconds = np.where(seconds >= MILLISECONDS_FROM, seconds / 1000, seconds)
    return np.where(seconds < 0, now, seconds)[_record_of(rows)]


def _record_of(rows: Rows) -> RowNumbers:
    places: Sequence[Place] = rows.places
    if isinstance(places, range):
        return np.arange(places.start, places.stop)
    return np.array([p[0] if isinstance(p, tuple) else p for p in places], np.intp)


def _with_item(fault: Fault) -> BadObservation:
    return (
        fault.error.at(f"item {fault.place[1]}") if isinstance(fault.place, tuple) else fault.error
    )


def _start_of(fault: Fault) -> bytes:
    return bytes(memoryview(fault.source)[:SHOWN_BYTES])


@lru_cache(maxsize=1_000)
def _plan(model: str, source: Source) -> Plan:
    return Plan(model, source)


@lru_cache(maxsize=1_000)
def _reader(plans: tuple[Plan, ...]) -> JsonFields:
    return JsonFields(field for plan in plans for field in plan.fields)
