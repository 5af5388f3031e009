"""How a worker is doing: its lag, its progress and what is in its way."""

import logging
import time
from collections.abc import Mapping

from streamer.stream.cluster import Partition

log = logging.getLogger(__name__)


class Health:
    """Written by the event loop, and read by the monitor's threads."""

    def __init__(self, stall_after: float) -> None:
        self.ends: dict[Partition, int] = {}
        self.lag: dict[Partition, int] = {}
        self._stall_after = stall_after
        self._troubles: dict[str, str] = {}
        self._waiting: dict[Partition, tuple[int, float]] = {}  # behind, at this offset, since
        self._alive_at: float | None = None

    def trouble(self, activity: str, message: str | None) -> None:
        """Say what stops an activity, or with None that it works. Only changes are logged."""
        if message is None:
            if self._troubles.pop(activity, None) and not self._troubles:
                log.info("working again")
            return
        # What follows the colon is the library's detail, which varies within one outage.
        known = {trouble.partition(": ")[0] for trouble in self._troubles.values()}
        if message.partition(": ")[0] not in known:
            log.warning("%s; trying again until it works", message)
        self._troubles[activity] = message

    def progress(self, positions: Mapping[Partition, int]) -> None:
        now = self._alive_at = time.monotonic()
        self.lag = {p: max(self.ends.get(p, 0) - at, 0) for p, at in positions.items()}
        waiting = {}
        for partition, at in positions.items():
            if self.lag[partition]:
                before = self._waiting.get(partition)
                waiting[partition] = before if before and before[0] == at else (at, now)
        self._waiting = waiting

    def why_unhealthy(self) -> str | None:
        overdue = time.monotonic() - self._stall_after
        for partition, (at, since) in self._waiting.items():
            if since < overdue:
                return f"{partition} has lag and has stayed at offset {at}"
        if self._alive_at is not None and self._alive_at < overdue - 10:
            return "the driver has stopped turning"
        return None

    def why_unready(self) -> str | None:
        troubles = list(self._troubles.values())
        return troubles[0] if troubles else None
