"""Libraries that only some formats need, and that are installed as extras."""

from collections.abc import Iterator
from contextlib import contextmanager

from streamer.errors import Unavailable


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of such a library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Unavailable(
            f"{purpose} needs {error.name}; install it with: pip install 'streamer[{extra}]'"
        ) from None
