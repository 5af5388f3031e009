"""What a writer has given to Kafka, and waiting until the workers have counted it."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from streamer.errors import DataLoss, NotCounted, Unavailable
from streamer.kafka.cluster import Partition
from streamer.store import lanes
from streamer.store.protocol import Store


class Patience:
    """It runs out when the work that is left has not shrunk for so many `seconds`."""

    seconds = 30.0

    def __init__(self) -> None:
        self._least = self._deadline = math.inf

    def has_run_out(self, left: int) -> bool:
        now = time.monotonic()
        if left < self._least:
            self._least, self._deadline = left, now + self.seconds
        return now > self._deadline


class Uncounted:
    """By partition, the end of the records not yet seen counted. Safe to share between threads."""

    def __init__(
        self, store: Callable[[], Store], partitions: Callable[[str], list[Partition]]
    ) -> None:
        self._store, self._partitions = store, partitions
        self._ends: dict[Partition, int] = {}
        self._lock = threading.Lock()

    def add(self, partition: Partition, end: int) -> None:
        with self._lock:
            self._ends[partition] = max(end, self._ends.get(partition, 0))

    def ends(self) -> dict[Partition, int]:
        with self._lock:
            return dict(self._ends)

    def wait(self, ends: Mapping[Partition, int]) -> Iterator[float]:
        """Pauses, until the workers have passed `ends` or have stalled."""
        started, stall = time.monotonic(), Patience()
        has_paused, pause, waiting, lost = False, 0.002, dict(ends), None
        while waiting:
            # Before the offsets are read: what is behind after that, nobody can count any more.
            gone = {p for p in waiting if has_paused and self._is_gone(p)}
            offsets, behind = [shard.offsets() for shard in self._store().shards], 0
            for partition, end in list(waiting.items()):
                left = end - min(lanes.offset_of(partition.name, own) for own in offsets)
                if left > 0 and partition not in gone:
                    behind += left
                    continue
                if left > 0:
                    lost = partition.topic
                self._forget(partition, waiting.pop(partition))
            if not behind:
                break
            if stall.has_run_out(behind):
                raise NotCounted(
                    f"Kafka has the observations, so do not send them again, but no worker has "
                    f"counted them in {stall.seconds:g} s; is `streamer worker` running?"
                )
            yield pause
            has_paused = True
            # Long waits ask less often, so that thousands of them do not keep Redis busy.
            pause = min(pause * 1.5, max(0.05, (time.monotonic() - started) / 20), 1)
        if lost:
            raise DataLoss(
                f"the topic {lost} was deleted and created again, so observations that were "
                "sent to it before then may not have been counted"
            )

    def _is_gone(self, partition: Partition) -> bool:
        with suppress(Unavailable):  # the workers may still reach Kafka
            today = self._partitions(partition.topic)[0]
            return not lanes.may_be_same(partition.topic_id, today.topic_id)
        return False

    def _forget(self, partition: Partition, end: int) -> None:
        with self._lock:
            if self._ends.get(partition, 0) <= end:
                self._ends.pop(partition, None)
