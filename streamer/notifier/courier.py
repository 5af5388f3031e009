"""Taking the journal's notices to one destination: in order, and each at least once."""

import time
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from streamer.errors import Unavailable
from streamer.store.journal import Cursor, Journal, Notice
from streamer.store.protocol import Store

SEND_SECONDS = 10.0
"""How long a destination has for one notice."""
LONGEST_WAIT = 3_600.0
_CLAIM_SECONDS = 2 * SEND_SECONDS
_LONGEST_BACKOFF = 30.0


class RateLimited(Unavailable):
    def __init__(self, problem: str, seconds: float) -> None:
        super().__init__(problem)
        self.seconds = min(seconds, LONGEST_WAIT)


class Destination(Protocol):
    name: str

    def send(self, notice: Notice) -> None:
        """Raises Unavailable unless the notice surely arrived."""


class Courier:
    """It claims the cursor before it sends, so other notifiers wait until it is done or dead."""

    def __init__(
        self, store: Store, destination: Destination, unstored: Callable[[], Notice | None]
    ) -> None:
        self.sent = self.failures = 0
        self._store, self._journal = store, Journal(store)
        self._destination, self._name, self._unstored = destination, destination.name, unstored
        self._last_unstored = self._last_stored = ""  # ids that need not be sent again
        self._in_a_row, self._next_try = 0, 0.0  # for an unstored notice, which has no cursor

    def turn(self) -> bool:
        """Send the next notice if it is due, and say if it did. Raises Unavailable for a failure.

        That includes the last failure of any notifier, for as long as the next try is not due.
        """
        if (notice := self._unstored()) and notice.id != self._last_unstored:
            return self._send_unstored(notice)
        head, cursor = self._journal.cursor(self._name)
        if not cursor or cursor.delivered >= head.newest:
            return False
        now = self._store.now()
        if now < cursor.busy_until <= now + LONGEST_WAIT:  # or else the clock was set back
            if cursor.problem:
                raise Unavailable(cursor.problem)
            return False
        number = max(cursor.delivered + 1, head.oldest)
        found = self._journal.notices([number])
        claim = replace(cursor, busy_until=now + _CLAIM_SECONDS)
        if not found or not self._journal.move(self._name, cursor, claim):
            return False
        try:
            if found[0].id not in (self._last_unstored, self._last_stored):
                self._send(replace(found[0], missed=number - cursor.delivered - 1))
        except Unavailable as error:
            failures = cursor.failures + 1
            due = self._store.now() + _backoff(error, failures)
            after = Cursor(cursor.delivered, due, failures, error.problem)
            self._journal.move(self._name, claim, after)
            raise
        self._last_stored = found[0].id
        self._journal.move(self._name, claim, Cursor(number))
        return True

    def _send_unstored(self, notice: Notice) -> bool:
        if time.monotonic() < self._next_try:
            return False
        try:
            self._send(notice)
        except Unavailable as error:
            self._in_a_row += 1
            self._next_try = time.monotonic() + _backoff(error, self._in_a_row)
            raise
        self._last_unstored, self._in_a_row = notice.id, 0
        return True

    def _send(self, notice: Notice) -> None:
        try:
            self._destination.send(notice)
        except Unavailable:
            self.failures += 1
            raise
        self.sent += 1


def _backoff(error: Unavailable, failures: int) -> float:
    asked = error.seconds if isinstance(error, RateLimited) else 0.0
    return max(asked, min(2.0 ** min(failures - 1, 10), _LONGEST_BACKOFF))
