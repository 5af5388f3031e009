"""The parser for a batch that is large or odd. It holds one record at a time."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from streamer.errors import BadObservation
from streamer.kafka.compression import PIECE
from streamer.kafka.records import LOG_APPEND_TIME, SHOWN_BYTES, Record, Refusal, too_large

if TYPE_CHECKING:
    from streamer.kafka.record_batches import RecordBatch

MAX_BATCH_BYTES = 256 << 20
"""Unpacked. Records past that point are refused."""

_MOST_HEADERS = 1_000


def careful_records(
    batch: "RecordBatch", pieces: Iterator[bytes | memoryview], longest: int
) -> Iterator[Record | Refusal]:
    """`pieces` are the batch's records, unpacked."""
    stream, offset = _Stream(pieces), batch.first - 1
    for _ in range(batch.length):
        size = stream.varint()
        data = stream.take(min(size, longest + PIECE))  # room for its key too
        stream.skip(size - len(data))
        delay, place, key, value = key_and_value(data, 0, is_cut=size > len(data))
        if not offset < batch.first + place < batch.end:
            raise ValueError("the offsets do not rise")
        offset = batch.first + place
        timestamp = (batch.first_timestamp + delay + 2**63) % 2**64 - 2**63  # as Java adds
        if batch.attributes & LOG_APPEND_TIME:
            timestamp = batch.last_timestamp
        if value is None:
            yield Record(offset, timestamp, None, data[key] or None)
        elif value.stop > len(data) or value.stop - value.start > longest:
            yield Refusal(offset, too_large(longest), data[value][:SHOWN_BYTES])
        else:
            headers = _headers(data, value.stop)
            yield Record(offset, timestamp, data[value], data[key] or None, headers)


class _Stream:
    """Unpacked bytes, of which only those not yet taken are held."""

    def __init__(self, pieces: Iterator[bytes | memoryview]) -> None:
        self._pieces, self._held, self._at, self._read = pieces, b"", 0, 0

    def varint(self) -> int:
        self._hold(10)
        number, self._at = varint(self._held, self._at)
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


def varint(data: bytes | memoryview, at: int) -> tuple[int, int]:
    """A signed number in Protobuf's zigzag form, and where it ends."""
    number = shift = 0
    for byte in data[at : at + 10]:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1), at + shift // 7
    raise ValueError("a number has no end")


def key_and_value(
    data: bytes | memoryview, start: int, is_cut: bool = False
) -> tuple[int, int, slice, slice | None]:
    """A record's time and offset, both from those of its batch, and where its key and value are."""
    delay, at = varint(data, start + 1)
    place, at = varint(data, at)
    size, at = varint(data, at)
    key = slice(at, at := at + max(size, 0))
    if is_cut and at + 10 > len(data):
        return delay, place, key, slice(len(data), len(data) + 1)
    size, at = varint(data, at)
    if at + size > len(data) and not is_cut:
        raise ValueError("the value is cut short")
    return delay, place, key, None if size < 0 else slice(at, at + size)


def _headers(data: bytes, start: int) -> list[tuple[str, bytes | None]]:
    """As many as are whole, up to a thousand. A bad one does not spoil the record's value."""
    headers: list[tuple[str, bytes | None]] = []
    with suppress(ValueError):
        length, at = varint(data, start)
        for _ in range(min(length, _MOST_HEADERS)):
            size, at = varint(data, at)
            name = data[at : (at := at + max(size, 0))]
            size, at = varint(data, at)
            value = data[at : (at := at + max(size, 0))]
            if at <= len(data):
                headers.append((name.decode(errors="replace"), None if size < 0 else value))
    return headers
