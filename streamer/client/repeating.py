"""Work that a thread repeats in the background, in a process that may fork or end at any time."""

import atexit
import logging  # noqa: F401 (its fork hook must be older than ours, since the work may log)
import os
import threading
import time
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_REST = 9
"""Seconds of rest for each second of CPU, so that the work takes at most a tenth of the GIL."""
_LONGEST_REST = 60.0
_PATIENCE_AT_EXIT = 5.0


class Repeating(Generic[T]):
    """`work` is a method, and the thread ends once nothing else refers to its object.

    `release` closes the connections that `work` opens. It is called at the end, and before a fork.
    """

    def __init__(self, work: Callable[[], T], every: float, release: Callable[[], None]) -> None:
        self.is_stopped = False
        self.release, self.working = release, threading.Lock()
        self._calls: SimpleQueue[None] = SimpleQueue()
        self._work, self._every = weakref.WeakMethod(work, lambda _: self.stop()), every
        self._processes: dict[int, object] = {os.getpid(): None}

    def start(self) -> None:
        self._calls = SimpleQueue()
        with _listing:
            _started.add(self)
        threading.Thread(target=self._repeat, name="streamer-chooser", daemon=True).start()

    def is_inherited(self) -> bool:
        """True once in each forked child, which has no thread until it calls `start`."""
        if (process := os.getpid()) in self._processes:
            return False
        mine = object()
        return self._processes.setdefault(process, mine) is mine

    def run(self) -> T | None:
        with self.working:
            work = self._work()
            return None if work is None or self.is_stopped else work()

    def hurry(self) -> None:
        self._calls.put(None)

    def stop(self) -> None:
        """It does not wait for work that is under way."""
        self.is_stopped = True
        self.hurry()

    def _repeat(self) -> None:
        is_first = True
        while not self.is_stopped:
            while not self._calls.empty():
                self._calls.get()
            before = time.thread_time()
            self.run()
            spent = 0 if is_first else time.thread_time() - before  # the first time, it imports
            is_first = False
            try:
                self._calls.get(timeout=max(self._every, min(_REST * spent, _LONGEST_REST)))
            except Empty:
                continue
        with self.working:
            self.release()


_started: weakref.WeakSet[Repeating[Any]] = weakref.WeakSet()
_listing = threading.Lock()
_held: list[Repeating[Any]] = []


def _before_fork() -> None:
    """A child must not inherit half an import, a library's lock or an SQLite connection."""
    _listing.acquire()
    for each in list(_started):
        each.working.acquire()
        _held.append(each)
        each.release()


def _after_fork() -> None:
    while _held:
        _held.pop().working.release()
    _listing.release()


def _at_exit() -> None:
    """A thread that is inside a C++ library when Python ends may abort the process."""
    with _listing:
        repeating = list(_started)
    for each in repeating:
        each.stop()
    deadline = time.monotonic() + _PATIENCE_AT_EXIT
    for each in repeating:
        if each.working.acquire(timeout=max(deadline - time.monotonic(), 0)):
            each.working.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
atexit.register(_at_exit)
