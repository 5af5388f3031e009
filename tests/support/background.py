import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def repeated(work: Callable[[], object], every: float) -> Iterator[Future[None]]:
    """Start `work` in a thread, at most once in `every` seconds, until the block ends.

    Its first error ends the future, and is raised after the block.
    """
    over = threading.Event()

    def keep_working() -> None:
        due = time.monotonic()
        while not over.wait(due - time.monotonic()):
            due = time.monotonic() + every
            work()

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(keep_working)
        try:
            yield working
        finally:
            over.set()
        working.result()
