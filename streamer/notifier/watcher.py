"""Looking at the alerts, and writing what is to be announced to the journal."""

import hashlib
import logging
import secrets
import time
from collections.abc import Callable, Collection

import msgspec
from msgspec.structs import replace

from streamer.core.json_text import as_json
from streamer.errors import StreamerError, Unavailable
from streamer.notifier.announcing import State, Timing, advance, after_outage
from streamer.notifier.looking import EVERYTHING, Look
from streamer.store.journal import Cursor, Head, Journal, Notice
from streamer.store.protocol import Store

log = logging.getLogger(__name__)


class Watcher:
    """Several may run at once. Of two that look at the same time, the slower one's look is lost."""

    def __init__(
        self,
        store: Store,
        look: Callable[[Store], Look],
        destinations: Collection[str],
        timing: Timing,
    ) -> None:
        self.unstored: Notice | None = None
        """That the store is away, which cannot wait for the store to be announced."""
        self._store, self._journal = store, Journal(store)
        self._look, self._destinations, self._timing = look, destinations, timing
        self._head, self._state = Head(), State()
        self._alone: State | None = None  # how the state has gone on while the store is away
        self._waiting: list[Notice] = []  # a copy of what is undelivered, should the store lose it
        self._waiting_numbers = range(0)
        self._clock_offset = 0.0

    def turn(self) -> None:
        """Raises StreamerError if the store cannot be used, once that is noted as a doubt."""
        try:
            self._with_store()
        except StreamerError as error:
            self._without_store(error.problem if isinstance(error, Unavailable) else str(error))
            raise

    def _with_store(self) -> None:
        head, stored = self._read()
        delivered = min(map(self._delivered, self._destinations), default=head.newest)
        state, notices = stored, list[Notice]()
        if head.newest < self._head.newest:  # it has gone back, and forgotten what people were told
            state, notices = self._state, [*self._waiting]
        if self._alone:
            state, told = after_outage(state, self._alone.doubts[EVERYTHING], self.unstored)
            notices += told
        look = self._look(self._store)
        now = self._store.now()
        self._clock_offset = now - time.time()
        state, news = advance(state, look, now, self._timing)
        notices += news
        if state != stored or notices or not head.stamp:
            written = self._journal.append(head, as_json(state), notices)
            if not written:
                return
            head = written
        self._head, self._state, self._alone, self.unstored = head, state, None, None
        for notice in news:
            _log(notice)
        numbers = range(max(delivered + 1, head.oldest), head.newest + 1)
        if notices or numbers != self._waiting_numbers:
            self._waiting_numbers, self._waiting = numbers, self._journal.notices(numbers)

    def _delivered(self, destination: str) -> int:
        head, cursor = self._journal.cursor(destination)
        if cursor:
            return cursor.delivered
        self._journal.move(destination, None, Cursor(head.newest))  # it is not sent the past
        return head.newest

    def _read(self) -> tuple[Head, State]:
        if self._journal.head() == self._head:
            return self._head, self._state
        head, text = self._journal.state()
        return head, msgspec.json.decode(text, type=State) if text else State()

    def _without_store(self, problem: str) -> None:
        known = self._state.doubts.get(EVERYTHING)
        before = self._alone or State(doubts={EVERYTHING: known} if known else {})
        now = time.time() + self._clock_offset
        self._alone, notices = advance(before, Look({}, {EVERYTHING: problem}), now, self._timing)
        for notice in notices:
            # Notifiers that last saw the same journal give it the same id.
            seed = self._head.stamp or secrets.token_hex(8)
            self.unstored = replace(notice, id=hashlib.sha256(seed.encode()).hexdigest()[:16])
            _log(notice)


def _log(notice: Notice) -> None:
    log.info("%s", ": ".join(filter(None, [notice.headline, notice.gist])))
