import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(
    condition: Callable[[], T],
    timeout: float = 30.0,
    *,
    what: object = None,
    interval: float = 0.05,
) -> T:
    """Call `condition` until it gives something true, and return that; fail at the deadline."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            what = what or getattr(condition, "__qualname__", condition)
            raise AssertionError(f"waited {timeout:g} s for {what}; the last result was {result!r}")
        time.sleep(interval)
    return result
