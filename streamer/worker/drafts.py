"""Tallying the next commit while the last one is on its way to Redis.

A draft begins where the one before it ends, on the hope that Redis takes that one. If it does not,
both are dropped, and the records are fetched again from the stored offsets.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager

from streamer.counting.tally import Tally
from streamer.errors import Unavailable
from streamer.kafka.batches import Batch, HeldUp, Slice
from streamer.kafka.cluster import Partition
from streamer.kafka.positions import Lane, Positions
from streamer.kafka.registry import Registry
from streamer.store.protocol import Fenced, OverLimit, Stale
from streamer.worker.decoding import add_slice
from streamer.worker.ledger import Draft, Ledger

# One commit takes as many records as it can, since each cell then reaches Redis once, but it
# neither holds Redis up for long nor keeps counts from being seen.
_MOST_CELLS = 100_000
_MOST_SECONDS = 1.0

_WARY_SECONDS = 60.0
_HELD_PAUSE = 0.5


class Drafts:
    """Blocking, and for one thread. Any thread may ask for `positions` and `held`."""

    def __init__(self, ledger: Ledger, committing: Executor, registry: Registry) -> None:
        self._ledger, self._committing, self._registry = ledger, committing, registry
        self.held: dict[Partition, tuple[float, HeldUp]] = {}
        """The partitions that wait for a schema or a sound batch, with when to try again."""
        self._open: Draft | None = None
        self._sent: Future[None] | None = None
        self._sent_ends: dict[str, int] = {}
        self._ahead: dict[str, int] = {}  # by lane, the end of what is drafted and not yet stored
        self._seconds = _MOST_SECONDS
        self._wary_until = float("-inf")

    def positions(self) -> Positions:
        """Where the lanes will be once every draft is in."""
        ahead = dict(self._ahead)  # first, since a lane leaves it only after the ledger has moved
        return self._ledger.positions.moved(ahead)

    def add(self, batches: Sequence[Batch]) -> None:
        """Tally these, as far as they follow on from the positions. The rest is ignored."""
        with self._dropped_on_failure():
            for batch in batches:
                try:
                    while self._add(batch):
                        pass
                except HeldUp as error:
                    retry = time.monotonic() + _HELD_PAUSE, error.with_traceback(None)
                    self.held = self.held | {batch.partition: retry}

    def turn(self, is_more_waiting: bool) -> None:
        """Send the open draft unless it can grow at once, and see how the last commit went."""
        with self._dropped_on_failure():
            if not is_more_waiting:
                self._send()
            if self._sent and self._sent.done():
                self._finish()

    def _add(self, batch: Batch) -> bool:
        """Return whether it stopped early, because the catalog has changed."""
        positions = self.positions()
        lanes = positions.lanes(batch.partition) if self._ledger.reads(batch.partition) else []
        lanes = [lane for lane in lanes if batch.start <= lane.position < batch.end]
        start = min((lane.position for lane in lanes), default=batch.end)
        for piece in batch.slices(start) if lanes else ():
            draft = self._open = self._open or self._begin()
            if draft.tally.catalog.stamp != positions.catalog.stamp:
                if draft.partitions:
                    raise Stale
                self._open = None
                return True
            self._add_slice(draft, batch.partition, piece, lanes, start)
            start = piece.end
            if batch.partition in self.held:
                self.held = {p: w for p, w in self.held.items() if p != batch.partition}
            if draft.tally.size >= _MOST_CELLS or time.monotonic() > draft.begun + self._seconds:
                self._send()
        return False

    def _add_slice(
        self, draft: Draft, partition: Partition, piece: Slice, lanes: Sequence[Lane], start: int
    ) -> None:
        by_position = defaultdict(list)
        for lane in lanes:
            if lane.position < piece.end:
                by_position[max(lane.position, start)].append(lane)
        for position, some in by_position.items():
            own = piece if position == start else piece.since(position)
            add_slice(draft.tally, draft.progress, partition, own, some, self._registry)
            draft.partitions.add(partition)
            for lane in some:
                stored = lane.stored if position == lane.position else position
                before, _ = draft.progress.offsets.get(lane.name, (stored, None))
                draft.progress.offsets[lane.name] = before, piece.end
                self._ahead[lane.name] = piece.end
        draft.records += len(piece.values)

    def _begin(self) -> Draft:
        """Near a limit of a model's size, a tally has to know what the store holds."""
        if is_wary := time.monotonic() < self._wary_until:
            self._finish()
        catalog = self._ledger.positions.catalog
        return Draft(Tally(catalog, time.time(), self._ledger.rooms(catalog) if is_wary else None))

    def _send(self) -> None:
        if self._open and not self._open.partitions:
            self._open = None
        if draft := self._open:
            self._finish()
            self._open, self._sent = None, self._committing.submit(self._ledger.commit, draft)
            self._sent_ends = draft.ends
            if draft.tally.created:  # the next one needs the catalog that this makes
                self._finish()

    def _finish(self) -> None:
        if sent := self._sent:
            self._sent = None
            sent.result()
            self._seconds = min(2 * self._seconds, _MOST_SECONDS)
            self._ahead = dict(self._ahead.items() - self._sent_ends.items())

    @contextmanager
    def _dropped_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (Stale, Fenced, OverLimit, Unavailable) as error:
            wait([self._sent] if self._sent else [])
            self._open, self._sent, self._ahead = None, None, {}
            if isinstance(error, Unavailable):
                raise
            # Shorter drafts get through even while definitions change all the time.
            self._seconds = max(self._seconds / 4, _MOST_SECONDS / 100)
            if isinstance(error, OverLimit):
                self._wary_until = time.monotonic() + _WARY_SECONDS
            self._committing.submit(self._ledger.refresh).result()
