"""Threads for the calls that block, so that the event loop never does."""

import asyncio
import logging
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from streamer.core.failed_writes import RecordRefused
from streamer.errors import StreamerError, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")


class Pool:
    """When a call finds a server away, those queued behind it fail with it, without being tried.

    Otherwise each would wait out a timeout of its own in turn.
    """

    def __init__(self, name: str, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, name)
        self._outage: Unavailable | None = None
        self._failing = False

    async def run(self, function: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, self._call, function, self._outage)

    def _call(self, function: Callable[[], T], outage_when_queued: Unavailable | None) -> T:
        if self._outage is not outage_when_queued:
            raise Unavailable(str(self._outage))
        try:
            result = function()
        except StreamerError as error:
            if isinstance(error, Unavailable) and not isinstance(error, RecordRefused):
                if not self._failing:
                    log.warning("answering 503: %s", error)
                self._outage, self._failing = Unavailable(str(error)), True
            # Its frames may hold a whole body, in cycles that the collector is slow to free.
            traceback.clear_frames(error.__traceback__)
            error.__traceback__ = error.__context__ = error.__cause__ = None
            raise
        self._failing = False
        return result
