"""Kafka's record batches, read so that none can raise an error or take much memory.

aiokafka's parser is ten times as quick as the one here, but it unpacks a batch whole, and fails
on a header's name that is not UTF-8. So it gets the ordinary batches, already unpacked.
"""

import struct
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import NamedTuple

from aiokafka.record.default_records import DefaultRecordBatch
from crc32c import crc32c

from streamer.errors import BadObservation
from streamer.kafka.compression import DAMAGED, PIECE, unpacked

MAX_BATCH_BYTES = 256 << 20
"""Unpacked. Records past that point are refused."""
RUN = 2_000
"""The most records that `runs` gives at a time."""
SHOWN_BYTES = 200
"""How much of a bad record is kept, to show."""

_START = struct.Struct(">qi4xb")  # of every format: offset, size of the rest, version
_HEADER = struct.Struct(">17xIhiqqq6xi")
_ORDINARY_BYTES = 2 << 20
_CODEC, _LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_ATTRIBUTES_LOW_BYTE = 22
_MOST_HEADERS = 1_000
_ABORT = b"\x00\x00"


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


class RecordBatch(NamedTuple):
    """What a producer wrote and compressed as one."""

    data: memoryview
    version: int
    first: int
    end: int
    """The offset after it. In the old formats, `first` is that of the last record."""
    checksum: int = 0
    attributes: int = 0
    first_timestamp: int = -1
    last_timestamp: int = -1
    producer: int = -1
    length: int = 0

    @property
    def is_marker(self) -> bool:
        """Whether it ends a transaction, and holds no record of a producer's."""
        return bool(self.attributes & _CONTROL)

    @property
    def is_transactional(self) -> bool:
        return bool(self.attributes & _TRANSACTIONAL)

    @property
    def is_abort(self) -> bool:
        with suppress(*DAMAGED):
            key, _ = _key_and_value(self.data, _varint(self.data, _HEADER.size)[1])[2:]
            return self.data[key][2:4] == _ABORT
        return False

    @property
    def is_intact(self) -> bool:
        if self.version < 2:
            return zlib.crc32(self.data[16:]) == int.from_bytes(self.data[12:16])
        return crc32c(self.data[21:]) == self.checksum

    def runs(self, longest: int) -> Iterator[Run | Refusal]:
        """Its records in order. One whose value has more than `longest` bytes is refused."""
        try:
            if self.version < 2:
                yield from _old_runs(self.data, longest)
            else:
                yield from self._runs(longest)
        except BadObservation as error:
            yield Refusal(self.end - 1, error)
        except DAMAGED:
            damage = BadObservation("the record batch that ends here is damaged", "unreadable")
            yield Refusal(self.end - 1, damage)

    def _runs(self, longest: int) -> Iterator[Run | Refusal]:
        if self.version > 2:
            raise BadObservation(f"its batch is in Kafka's format {self.version}", "unreadable")
        pieces = unpacked(self.attributes & _CODEC, self.data[_HEADER.size :])
        head, size = [], 0
        for piece in pieces:
            head.append(piece)
            if (size := size + len(piece)) > _ORDINARY_BYTES:
                break
        else:
            if run := self._quickly(head):
                yield from (run.part(at, at + RUN) for at in range(0, len(run.values), RUN))
                return
        yield from _in_runs(self._carefully(_Stream(chain(head, pieces)), longest))

    def _quickly(self, pieces: list[bytes | memoryview]) -> Run | None:
        header = bytearray(self.data[: _HEADER.size])
        header[_ATTRIBUTES_LOW_BYTE] &= ~_CODEC
        data = b"".join([header, *pieces])
        try:
            values = [record.value for record in DefaultRecordBatch(data)]
        except Exception:  # of many kinds, and the careful way tells what is wrong
            return None
        records: Callable[[], list[Record]] = cache(lambda: list(DefaultRecordBatch(data)))
        offsets: Sequence[int] = range(self.first, self.end)
        if len(values) != len(offsets):  # it has been compacted
            offsets = [record.offset for record in records()]
            if offsets != sorted({at for at in offsets if self.first <= at < self.end}):
                return None
        return Run(offsets, values, len(data), records, data)

    def _carefully(self, stream: "_Stream", longest: int) -> Iterator[Record | Refusal]:
        offset = self.first - 1
        for _ in range(self.length):
            size = stream.varint()
            data = stream.take(min(size, longest + PIECE))  # room for its key too
            stream.skip(size - len(data))
            delay, place, key, value = _key_and_value(data, 0, is_cut=size > len(data))
            if not offset < self.first + place < self.end:
                raise ValueError("the offsets do not rise")
            offset = self.first + place
            timestamp = (self.first_timestamp + delay + 2**63) % 2**64 - 2**63  # as Java adds
            if self.attributes & _LOG_APPEND_TIME:
                timestamp = self.last_timestamp
            if value is None:
                yield Record(offset, timestamp, None, data[key] or None)
            elif value.stop > len(data) or value.stop - value.start > longest:
                yield Refusal(offset, too_large(longest), data[value][:SHOWN_BYTES])
            else:
                headers = _headers(data, value.stop)
                yield Record(offset, timestamp, data[value], data[key] or None, headers)


def record_batches(data: bytes) -> Iterator[RecordBatch]:
    """Those that are whole. A fetch may cut the last one short."""
    rest = memoryview(data)
    while len(rest) >= _START.size:
        first, size, version = _START.unpack_from(rest)
        size += 12
        if not (_HEADER.size if version >= 2 else _START.size) <= size <= len(rest):
            return
        if version < 2:
            yield RecordBatch(rest[:size], version, first, first + 1)
        else:
            checksum, attributes, last, *more = _HEADER.unpack_from(rest)
            end = first + max(last, 0) + 1
            yield RecordBatch(rest[:size], version, first, end, checksum, attributes, *more)
        rest = rest[size:]


def too_large(longest: int) -> BadObservation:
    return BadObservation(f"the record has more than {longest >> 20} MiB, the limit", "limit")


class _Stream:
    """Unpacked bytes, of which only those not yet taken are held."""

    def __init__(self, pieces: Iterator[bytes | memoryview]) -> None:
        self._pieces, self._held, self._at, self._read = pieces, b"", 0, 0

    def varint(self) -> int:
        self._hold(10)
        number, self._at = _varint(self._held, self._at)
        return number

    def take(self, size: int) -> bytes:
        if size < 0 or not self._hold(size):
            raise ValueError("it is cut short")
        self._at += size
        return self._held[self._at - size : self._at]

    def skip(self, size: int) -> None:
        while size:
            size -= len(self.take(min(size, PIECE)))

    def _hold(self, size: int) -> bool:
        lacking = size - (len(self._held) - self._at)
        if lacking <= 0:
            return True
        parts: list[bytes | memoryview] = [self._held[self._at :]]
        for piece in self._pieces:
            self._read += len(piece)
            if self._read > MAX_BATCH_BYTES:
                raise BadObservation(
                    f"the record batch that ends here unpacks to more than "
                    f"{MAX_BATCH_BYTES >> 20} MiB, the limit, and the rest of it is left out",
                    "limit",
                )
            parts.append(piece)
            if (lacking := lacking - len(piece)) <= 0:
                break
        self._held, self._at = b"".join(parts), 0
        return lacking <= 0


def _in_runs(items: Iterator[Record | Refusal]) -> Iterator[Run | Refusal]:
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


def _varint(data: bytes | memoryview, at: int) -> tuple[int, int]:
    """A signed number in Protobuf's zigzag form, and where it ends."""
    number = shift = 0
    for byte in data[at : at + 10]:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1), at + shift // 7
    raise ValueError("a number has no end")


def _key_and_value(
    data: bytes | memoryview, start: int, is_cut: bool = False
) -> tuple[int, int, slice, slice | None]:
    """A record's time and offset, both from those of its batch, and where its key and value are."""
    delay, at = _varint(data, start + 1)
    place, at = _varint(data, at)
    size, at = _varint(data, at)
    key = slice(at, at := at + max(size, 0))
    if is_cut and at + 10 > len(data):
        return delay, place, key, slice(len(data), len(data) + 1)
    size, at = _varint(data, at)
    if at + size > len(data) and not is_cut:
        raise ValueError("the value is cut short")
    return delay, place, key, None if size < 0 else slice(at, at + size)


def _headers(data: bytes, start: int) -> list[tuple[str, bytes | None]]:
    """As many as are whole, up to a thousand. A bad one does not spoil the record's value."""
    headers: list[tuple[str, bytes | None]] = []
    with suppress(ValueError):
        length, at = _varint(data, start)
        for _ in range(min(length, _MOST_HEADERS)):
            size, at = _varint(data, at)
            name = data[at : (at := at + max(size, 0))]
            size, at = _varint(data, at)
            value = data[at : (at := at + max(size, 0))]
            if at <= len(data):
                headers.append((name.decode(errors="replace"), None if size < 0 else value))
    return headers


def _old_runs(data: memoryview, longest: int) -> Iterator[Run | Refusal]:
    """The two formats from before Kafka 0.11: a record, or a compressed one that holds several."""
    attributes, wrapper = _old_record(data)
    if not attributes & _CODEC:
        is_large = len(wrapper.value or b"") > longest
        refusal = Refusal(wrapper.offset, too_large(longest))
        yield refusal if is_large else Run.of([wrapper], len(data))
        return
    inner = bytearray()
    for piece in unpacked(attributes & _CODEC, memoryview(wrapper.value or b"")):
        inner += piece
        if len(inner) > longest:
            raise too_large(longest)
    records = [_old_record(batch.data)[1] for batch in record_batches(bytes(inner))]
    shift = wrapper.offset - records[-1].offset if records else 0  # they may count from 0
    is_stamped = attributes & _LOG_APPEND_TIME
    yield from _in_runs(
        Record(offset + shift, wrapper.timestamp if is_stamped else timestamp, value, key)
        for offset, timestamp, value, key, _ in records
    )


def _old_record(data: memoryview) -> tuple[int, Record]:
    offset, version, attributes = struct.unpack_from(">q8xbb", data)
    timestamp, at = (struct.unpack_from(">q", data, 18)[0], 26) if version else (-1, 18)
    key = data[at + 4 : (at := at + 4 + max(struct.unpack_from(">i", data, at)[0], 0))]
    (size,) = struct.unpack_from(">i", data, at)
    value = None if size < 0 else bytes(data[at + 4 : at + 4 + size])
    return attributes, Record(offset, timestamp, value, bytes(key) or None)
