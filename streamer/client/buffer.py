"""Single observations, gathered into batches: by number, and by a clock in the background."""

import threading
from collections.abc import Callable, Sequence

from streamer.core.observations import Observation

_BATCH = 10_000
_LINGER = 0.02


class Buffer:
    """Safe to share between threads. A full batch is sent by the caller, which bounds memory."""

    def __init__(
        self, send: Callable[[Sequence[Observation]], None], finish: Callable[[], None]
    ) -> None:
        self.lock = threading.RLock()
        """Held while a batch is being sent."""
        self._send, self._finish = send, finish
        self._waiting: list[Observation] = []
        self._stop: threading.Event | None = None

    def add(self, observation: Observation) -> None:
        self._waiting.append(observation)
        if len(self._waiting) >= _BATCH:
            self.drain()
        elif self._stop is None:
            self._start_clock()

    def drain(self) -> None:
        with self.lock:
            if batch := self._waiting[:]:
                del self._waiting[: len(batch)]  # other threads may have appended since
                self._send(batch)

    def stop_clock(self) -> None:
        with self.lock:
            if self._stop:
                self._stop.set()
                self._stop = None

    def _start_clock(self) -> None:
        with self.lock:
            if self._stop is None:
                self._stop = threading.Event()
                threading.Thread(target=self._tick, args=[self._stop]).start()

    def _tick(self, stop: threading.Event) -> None:
        # Not a daemon: if the program ends without closing, this thread finishes the writes. It
        # runs before `atexit`, where kafka-python shuts down and no new thread may start.
        while not stop.wait(_LINGER):
            if not threading.main_thread().is_alive():
                self.stop_clock()
                self._finish()
                return
            if self._waiting:
                self.drain()
