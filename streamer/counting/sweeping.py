"""Dropping the keys that have gone quiet, and finishing the removals that others began."""

import logging
import time
from contextlib import suppress

from streamer.core.models import Entry
from streamer.errors import UnknownModel
from streamer.store.protocol import Store
from streamer.store.removals import finish_forgetting

log = logging.getLogger(__name__)

_SHORTEST_REST, _LONGEST_REST = 1.0, 60.0
_REST_A_SECOND = 20


class Sweeper:
    """Give it a `turn` as often as you like. It rests in between, the longer the more it did."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._due = float("-inf")

    def turn(self) -> None:
        if (started := time.monotonic()) < self._due:
            return
        self._due = started + _SHORTEST_REST
        entries = self._store.catalog().entries.values()
        finish_forgetting(self._store, entries)
        for entry in entries:
            if entry.idle_since:
                with suppress(UnknownModel):
                    self._drop_quiet(entry)
        now = time.monotonic()
        self._due = max(self._due, now + min(_REST_A_SECOND * (now - started), _LONGEST_REST))

    def _drop_quiet(self, entry: Entry) -> None:
        """The clock stands where the workers have counted to, so their lag makes no key quiet."""
        reading = self._store.read(entry.name)
        clock = self._store.now() if reading.counted_to is None else reading.counted_to
        idle = reading.model.idle
        is_due = idle and clock - idle > reading.entry.idle_since
        if is_due and (dropped := self._store.drop_quiet(reading.entry, clock)):
            log.info('dropped %d quiet keys of the model "%s"', dropped, entry.name)
