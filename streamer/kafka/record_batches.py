"""Kafka's record batches, read so that none can raise an error or take much memory.

aiokafka's parser is ten times as quick as the careful one, but it unpacks a batch whole, and fails
on a header's name that is not UTF-8. So it gets the ordinary batches, already unpacked.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import NamedTuple

from aiokafka.record.default_records import DefaultRecordBatch
from crc32c import crc32c

from streamer.errors import BadObservation
from streamer.kafka.careful_parser import careful_records, key_and_value, varint
from streamer.kafka.compression import DAMAGED, unpacked
from streamer.kafka.old_formats import old_runs
from streamer.kafka.records import CODEC, HEADER, RUN, Record, Refusal, Run, in_runs, whole_batches

_ORDINARY_BYTES = 2 << 20
_TRANSACTIONAL, _CONTROL = 0x10, 0x20
_ATTRIBUTES_LOW_BYTE = 22
_ABORT = b"\x00\x00"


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
            key, _ = key_and_value(self.data, varint(self.data, HEADER.size)[1])[2:]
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
                yield from old_runs(self.data, longest)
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
        pieces = unpacked(self.attributes & CODEC, self.data[HEADER.size :])
        head, size = [], 0
        for piece in pieces:
            head.append(piece)
            if (size := size + len(piece)) > _ORDINARY_BYTES:
                break
        else:
            if run := self._quickly(head):
                yield from (run.part(at, at + RUN) for at in range(0, len(run.values), RUN))
                return
        yield from in_runs(careful_records(self, chain(head, pieces), longest))

    def _quickly(self, pieces: list[bytes | memoryview]) -> Run | None:
        header = bytearray(self.data[: HEADER.size])
        header[_ATTRIBUTES_LOW_BYTE] &= ~CODEC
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


def record_batches(data: bytes) -> Iterator[RecordBatch]:
    for whole, version, first in whole_batches(data):
        if version < 2:
            yield RecordBatch(whole, version, first, first + 1)
        else:
            checksum, attributes, last, *more = HEADER.unpack_from(whole)
            end = first + max(last, 0) + 1
            yield RecordBatch(whole, version, first, end, checksum, attributes, *more)
