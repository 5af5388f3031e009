"""Which format a store, a record of the models topic or an export is in. See docs/storage.md."""

from collections.abc import Iterable

from streamer.core.models import Entry
from streamer.errors import Conflict

FORMAT = 3
"""The newest. A store has the oldest format that could say all that it was given."""


def format_for(entries: Iterable[Entry]) -> int:
    return max((entry.format for entry in entries), default=1)


def check_format(found: int, address: str) -> None:
    if found > FORMAT:
        raise Conflict(
            f"{address} is in format {found}, and this streamer reads up to format {FORMAT}; "
            "upgrade streamer"
        )
