"""A batch: what one fetch brought from one partition, kept as Kafka sent it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol

from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.memory_records import MemoryRecords

from streamer.errors import Unavailable
from streamer.stream.cluster import Partition

# Enough to spread the cost of a slice, and little enough for its objects to stay in the cache.
_SLICE_RECORDS = 400
_SLICE_BYTES = 64 << 10


class KafkaRecord(Protocol):
    offset: int
    timestamp: int
    value: bytes | None


class Slice(NamedTuple):
    """Committed records and their values, and the offset at which reading goes on after them."""

    records: list[KafkaRecord]
    values: list[bytes | None]
    end: int


class Batch(NamedTuple):
    """Everything in the offsets [start, end), which have gaps. It can be read any number of times.

    `start` is the offset that was asked for, not that of the first record.
    """

    partition: Partition
    start: int
    end: int
    data: bytes
    aborted: Sequence[tuple[int, int]]
    """The producer and first offset of each aborted transaction that reaches into it."""

    def groups(self, start: int) -> Iterator[Iterable[KafkaRecord]]:
        """The committed records from `start` on, in the groups that their producers made."""
        aborts = sorted(self.aborted, key=lambda abort: abort[1], reverse=True)
        aborting: set[int] = set()
        for group in _groups(self.data):
            while aborts and aborts[-1][1] <= group.base_offset:
                aborting.add(aborts.pop()[0])
            if group.is_control_batch:
                if any(ControlRecord.parse(marker.key) == ABORT_MARKER for marker in group):
                    aborting.discard(group.producer_id)
                continue
            end = group.next_offset
            if end <= start or (group.is_transactional and group.producer_id in aborting):
                continue
            if not group.validate_crc():
                raise Unavailable(f"{self.partition} is corrupt before offset {end}")
            is_whole = getattr(group, "base_offset", -1) >= start  # the oldest format does not say
            yield group if is_whole else [r for r in group if r.offset >= start]

    def slices(self, start: int) -> Iterator[Slice]:
        """What is to be counted from `start` on. The last slice ends at `end`, even if empty."""
        records: list[KafkaRecord] = []
        values: list[bytes | None] = []
        size = 0
        for group in self.groups(start):
            rest = chain(group)  # a group allows only one call of `iter`
            while more := list(islice(rest, _SLICE_RECORDS)):
                more_values = [record.value for record in more]
                records += more
                values += more_values
                size += sum(map(len, filter(None, more_values)))
                if size >= _SLICE_BYTES or len(records) >= _SLICE_RECORDS:
                    yield Slice(records, values, records[-1].offset + 1)
                    records, values, size = [], [], 0
        yield Slice(records, values, self.end)


def end_of(data: bytes, start: int) -> int:
    """The offset after the last whole group of records. A fetch may cut the next one short."""
    return max(start, max((group.next_offset for group in _groups(data)), default=start))


def _groups(data: bytes) -> Iterator[Any]:
    """What Kafka calls record batches: the units in which producers compress."""
    return iter(MemoryRecords(data).next_batch, None)
