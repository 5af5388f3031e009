"""A time limit for a call that would wait too long."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def within(seconds: float, call: Callable[[], object]) -> None:
    """Raises TimeoutError, and then the call goes on in its thread."""
    ended: Future[None] = Future()

    def end() -> None:
        try:
            call()
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)

    threading.Thread(target=end, daemon=True).start()
    ended.result(seconds)
