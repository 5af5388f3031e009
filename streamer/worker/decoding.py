"""A slice of records into a tally, and what it leaves out into dead letters and skips."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import chain
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from streamer.core.mappings import Source
from streamer.core.models import Entry
from streamer.core.times import format_time
from streamer.counting.events import RowNumbers, Seconds
from streamer.counting.tally import Tally
from streamer.errors import BadObservation, Unavailable
from streamer.formats.blocks import Fault, Rows
from streamer.formats.json_observations import observations_in
from streamer.formats.schema_texts import given
from streamer.formats.schemas import BadSchema, Schema
from streamer.kafka import envelopes
from streamer.kafka.batches import HeldUp, Slice
from streamer.kafka.cluster import Partition
from streamer.kafka.contents import TOMBSTONE, Contents, json_documents, record_of
from streamer.kafka.positions import Lane
from streamer.kafka.records import SHOWN_BYTES
from streamer.kafka.registry import Registry
from streamer.mapping.chunks import Chunk
from streamer.mapping.observations import chunk_of
from streamer.mapping.plan import Plan, Shared
from streamer.store.changes import DeadLetter, Progress

_MESSAGE_LENGTH = 500
_LETTERS_A_RECORD = 100  # so that one array does not push out every other letter

_Chunks: TypeAlias = Iterator[tuple[Rows, list[Chunk]]]
"""Some rows at a time, with what they come to for each lane."""


def add_slice(
    tally: Tally,
    progress: Progress,
    partition: Partition,
    piece: Slice,
    lanes: Sequence[Lane],
    registry: Registry,
) -> None:
    """Decode the records once, and count them for each of these lanes.

    If it raises HeldUp, it has changed nothing.
    """
    now = format_time(int(tally.now))

    def refuse(offset: int, error: BadObservation, payload: bytes) -> None:
        message, shown = str(error)[:_MESSAGE_LENGTH], payload.decode(errors="replace")
        progress.refuse(
            DeadLetter(error.reason, message, partition.topic, partition.number, offset, shown, now)
        )

    if entries := [lane.entry for lane in lanes if lane.entry]:
        found = _mapped(progress, piece, entries, registry)
    else:
        found = _own(tally, partition, piece)
    for refusal in piece.refusals * len(lanes):
        refuse(*refusal)
    letters = Counter[int]()
    for rows, chunks in found:
        arrivals = cache(partial(_arrivals, piece, rows, tally.now))
        for chunk in chunks:
            for fault in chunk.added_to(tally, arrivals).faults:
                letters[record := fault.order[0]] += 1
                if letters[record] <= _LETTERS_A_RECORD:
                    refuse(piece.offsets[record], _with_item(fault), _start_of(fault, piece))
                else:
                    progress.count(fault.error.reason)


def _own(tally: Tally, partition: Partition, piece: Slice) -> _Chunks:
    for rows in observations_in(json_documents(piece)):
        chunk, entries = chunk_of(rows), tally.catalog.entries
        deleted = (entries[each.model] for each in chunk.events if each.model in entries)
        starts = {e.name: e.starts.get(partition.name, 0) for e in deleted if e.starts}
        if starts and max(starts.values()) > piece.offsets[0]:
            chunk = _after_deletion(chunk, starts, np.array(piece.offsets)[_records_of(rows)])
        yield rows, [chunk]


def _mapped(
    progress: Progress, piece: Slice, entries: Iterable[Entry], registry: Registry
) -> _Chunks:
    """Every schema is looked up before the first chunk."""
    by_schema: defaultdict[Schema | None, list[tuple[Entry, Plan]]] = defaultdict(list)
    for entry in entries:
        assert entry.model and entry.model.source
        source = entry.model.source
        by_schema[_schema(entry.name, source)].append((entry, _plan(entry.name, source)))
    readers = []
    for schema, models in by_schema.items():
        fields = (field for _, plan in models for field in plan.fields)
        readers.append(_through(progress, Contents(piece, fields, registry, schema), models))
    return chain.from_iterable(readers)


def _through(progress: Progress, contents: Contents, models: list[tuple[Entry, Plan]]) -> _Chunks:
    for entry, _ in models if contents.tombstones else ():
        progress.skips_of(entry).add({TOMBSTONE: contents.tombstones}, {})
    for block in contents.blocks():
        shared: Shared = {}
        chunks = [plan.chunk(block, shared) for _, plan in models]
        for (entry, _), chunk in zip(models, chunks, strict=True):
            progress.skips_of(entry).add(chunk.skipped, chunk.warnings)
        yield block, chunks


def _schema(model: str, source: Source) -> Schema | None:
    try:
        return None if source.schema is None else given(source.schema, source.message)
    except (BadSchema, Unavailable) as error:
        raise HeldUp(f'cannot use the schema of "{model}": {error}') from None


def _after_deletion(chunk: Chunk, starts: Mapping[str, int], offsets: RowNumbers) -> Chunk:
    """`starts` gives, for models that have been deleted, the offset from which they count again."""
    events = [e.only(offsets[e.rows] >= starts.get(e.model, 0)) for e in chunk.events]
    return replace(chunk, events=events)


def _arrivals(piece: Slice, rows: Rows, now: float) -> Seconds:
    return np.nan_to_num(envelopes.seconds(piece), nan=now)[_records_of(rows)]


def _records_of(rows: Rows) -> RowNumbers:
    if isinstance(places := rows.places, range):
        return np.arange(places.start, places.stop)
    return np.array([p[0] if isinstance(p, tuple) else p for p in places], np.intp)


def _with_item(fault: Fault) -> BadObservation:
    return (
        fault.error.at(f"item {fault.place[1]}") if isinstance(fault.place, tuple) else fault.error
    )


def _start_of(fault: Fault, piece: Slice) -> bytes:
    """Of the item, if the record is an array of them."""
    shown = fault.source if isinstance(fault.place, tuple) else piece.values[record_of(fault.place)]
    return bytes(memoryview(shown or b"")[:SHOWN_BYTES])


@lru_cache(maxsize=1_000)
def _plan(model: str, source: Source) -> Plan:
    return Plan(model, source)
