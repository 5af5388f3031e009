"""A batch: what one fetch brought from one partition, kept as Kafka sent it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from streamer.errors import Unavailable
from streamer.kafka.cluster import Partition
from streamer.kafka.record_batches import RecordBatch, record_batches
from streamer.kafka.records import RUN, Record, Refusal, Run

MAX_VALUE_BYTES = 16 << 20

_SLICE_BYTES = 768 << 10


class HeldUp(Unavailable):
    """A partition's next records cannot be read yet, through no fault of theirs. Others can."""


@dataclass
class Slice:
    """Committed records, and the offset at which reading goes on after them.

    It is large enough to spread a fixed cost, and small enough to stay in the processor's cache.
    """

    runs: list[Run]
    refusals: list[Refusal]
    end: int

    @cached_property
    def values(self) -> list[bytes | None]:
        return list(chain.from_iterable(run.values for run in self.runs))

    @cached_property
    def offsets(self) -> list[int]:
        return list(chain.from_iterable(run.offsets for run in self.runs))

    @cached_property
    def records(self) -> list[Record]:
        return list(chain.from_iterable(run.records() for run in self.runs))

    @property
    def length(self) -> int:
        return sum(len(run.values) for run in self.runs)

    @property
    def is_full(self) -> bool:
        return _fills_a_slice(sum(run.size for run in self.runs), self.length)

    def since(self, offset: int) -> "Slice":
        runs = [run.since(offset) for run in self.runs]
        return Slice(runs, [r for r in self.refusals if r.offset >= offset], self.end)

    def before(self, offset: int) -> "Slice":
        runs = [run.part(0, bisect_left(run.offsets, offset)) for run in self.runs]
        return Slice(runs, [r for r in self.refusals if r.offset < offset], min(self.end, offset))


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

    def slices(self, start: int, longest: int = MAX_VALUE_BYTES) -> Iterator[Slice]:
        """What is to be read from `start` on. The last slice ends at `end`, and may be empty."""
        runs: list[Run] = []
        refusals: list[Refusal] = []
        size = length = 0
        for batch in self._committed(start):
            is_partly_read = batch.first < start or batch.version < 2
            for run in batch.runs(longest):
                if isinstance(run, Refusal):
                    refusals += [run] * (run.offset >= start)
                    continue
                runs.append(run.since(start) if is_partly_read else run)
                size, length = size + run.size, length + len(runs[-1].values)
                is_full = _fills_a_slice(size, length)
                if is_full and run.values and start < (end := run.offsets[-1] + 1) <= batch.end:
                    yield Slice(runs, refusals, end)
                    runs, refusals, size, length, start = [], [], 0, 0, end
        if length or refusals or start < self.end:
            yield Slice(runs, refusals, self.end)

    def _committed(self, start: int) -> Iterator[RecordBatch]:
        aborts = sorted(self.aborted, key=lambda abort: abort[1], reverse=True)
        aborting: set[int] = set()
        for batch in record_batches(self.data):
            while aborts and aborts[-1][1] <= batch.first:
                aborting.add(aborts.pop()[0])
            if batch.is_marker and batch.is_abort:
                aborting.discard(batch.producer)
            if batch.end <= start:
                continue
            if not batch.is_intact:
                raise HeldUp(f"{self.partition} is corrupt before offset {batch.end}")
            if not batch.is_marker and not (batch.is_transactional and batch.producer in aborting):
                yield batch


def end_of(data: bytes, start: int) -> int:
    """The offset after the last whole record batch."""
    return max([start, *(batch.end for batch in record_batches(data))])


def _fills_a_slice(size: int, length: int) -> bool:
    return size >= _SLICE_BYTES or length >= RUN
