"""Kafka's records as every parser gives them, and what the formats of their batches share."""

import struct
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from streamer.errors import BadObservation
from streamer.kafka.compression import DAMAGED, PIECE

RUN = 2_000
"""The most records that `runs` gives at a time."""
SHOWN_BYTES = 200
"""How much of a bad record is kept, to show."""

HEADER = struct.Struct(">17xIhiqqq6xi")
"""Of a batch in today's format."""
CODEC, LOG_APPEND_TIME = 0x07, 0x08
"""Among a batch's attributes."""

_START = struct.Struct(">qi4xb")  # of every format: offset, size of the rest, version


class Record(NamedTuple):
    """aiokafka's records have the same fields, and stand in for these."""

    offset: int
    timestamp: int
    """In milliseconds, and negative if it has none."""
    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


class Refusal(NamedTuple):
    """A record that cannot be read, or all that are left of a batch that cannot."""

    offset: int
    error: BadObservation
    start_of_value: bytes = b""


class Run(NamedTuple):
    """Records that follow one another, and about how many bytes they take."""

    offsets: Sequence[int]
    values: list[bytes | None]
    size: int
    records: Callable[[], Sequence[Record]]
    """A function, because most readers need only the values, and holding the rest costs time."""
    data: bytes | None = None
    """All of their batch, unpacked, if that is at hand."""

    @classmethod
    def of(cls, records: Sequence[Record], size: int = 0) -> "Run":
        return cls([r.offset for r in records], [r.value for r in records], size, lambda: records)

    def part(self, start: int, stop: int) -> "Run":
        values = self.values[start:stop]
        size = self.size * len(values) // max(len(self.values), 1)
        offsets = self.offsets[start:stop]
        return Run(offsets, values, size, lambda: self.records()[start:stop], self.data)

    def may_name(self, header: str) -> bool:
        """A quick test: if not, none of them has that header."""
        return self.data is None or header.encode() in self.data

    def since(self, offset: int) -> "Run":
        return self.part(bisect_left(self.offsets, offset), len(self.values))


def whole_batches(data: bytes) -> Iterator[tuple[memoryview, int, int]]:
    """Each one's bytes, version and offset. A fetch may cut the last one short."""
    rest = memoryview(data)
    while len(rest) >= _START.size:
        first, size, version = _START.unpack_from(rest)
        size += 12
        if not (HEADER.size if version >= 2 else _START.size) <= size <= len(rest):
            return
        yield rest[:size], version, first
        rest = rest[size:]


def too_large(longest: int) -> BadObservation:
    return BadObservation(f"the record has more than {longest >> 20} MiB, the limit", "limit")


def in_runs(items: Iterator[Record | Refusal]) -> Iterator[Run | Refusal]:
    records: list[Record] = []
    size = 0
    try:
        for item in items:
            if isinstance(item, Record):
                records.append(item)
                size += len(item.value or b"") + len(item.key or b"")
                size += sum(len(name) + len(value or b"") + 100 for name, value in item.headers)
            if isinstance(item, Refusal) or len(records) >= RUN or size >= PIECE:
                yield Run.of(records, size)
                records, size = [], 0
            if isinstance(item, Refusal):
                yield item
    except DAMAGED:  # the records before the damage count
        yield Run.of(records, size)
        raise
    yield Run.of(records, size)
