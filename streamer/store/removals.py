"""Finishing the removals of keys that a store has not carried out."""

from collections.abc import Iterable
from contextlib import suppress

from streamer.core.models import Entry
from streamer.errors import UnknownModel
from streamer.store.protocol import Store


def finish_forgetting(store: Store, entries: Iterable[Entry]) -> None:
    """A store may hold keys that these entries have forgotten, or quiet keys that are half gone."""
    for entry in entries:
        if entry.forgotten or entry.idle_since:
            with suppress(UnknownModel):
                store.finish_removals(entry.name)
