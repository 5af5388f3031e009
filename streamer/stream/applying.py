"""A worker's models file, applied so that an old one undoes nothing that came after it."""

import logging
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from streamer.definitions import revise
from streamer.errors import BadRequest, UnknownModel
from streamer.models import Entry
from streamer.revisions import differences, digest, fits_any, with_note
from streamer.store import defining
from streamer.store.protocol import Stale, Store
from streamer.stream.cluster import Cluster
from streamer.stream.publisher import Publisher

log = logging.getLogger(__name__)

Table = Mapping[str, object]


def apply_models_file(
    store: Store, cluster: Cluster, publisher: Publisher, tables: Mapping[str, Table]
) -> None:
    """Apply all the tables, apart from those that would take a model back to what it was."""
    while True:
        with suppress(Stale, UnknownModel):
            catalog = store.catalog()
            known = [catalog.entries[name] for name in tables if name in catalog.entries]
            old = {e.name: e for e in known if _is_old(e, tables[e.name])}
            fresh = {name: table for name, table in tables.items() if name not in old}
            planned, unchanged = defining.plan(store, catalog, fresh, cluster.topics)
            entries = {entry.name: entry for entry in planned}
            for name, table in tables.items():
                entry = entries.get(name) or catalog.entries[name]
                if (note := _note_of_table(table)) not in entry.tables:
                    entries[name] = msgspec.structs.replace(
                        entry, revision=entry.revision + 1, tables=with_note(entry.tables, note)
                    )
            defining.put(store, catalog, list(entries.values()), unchanged)
            break
    for name, entry in old.items():
        log.warning(
            'passing over "%s" in the models file, because %s. '
            "To apply it all the same, run `streamer define --file` on that file",
            name,
            _reason(entry, tables[name]),
        )


def _is_old(entry: Entry, table: Table) -> bool:
    with suppress(BadRequest):
        if entry.model and revise(entry.name, entry.model, table) == entry.model:
            return False
    if not entry.model and not entry.past:
        return True  # deleted by a version that kept no notes, so any table may be the old one
    return _note_of_table(table) in entry.tables or fits_any(entry, table, entry.past)


def _note_of_table(table: Table) -> str:
    return digest({field: digest(value) for field, value in table.items()})


def _reason(entry: Entry, table: Table) -> str:
    if not entry.model:
        return "the model has been deleted"
    reason = "it would undo a later change"
    with suppress(BadRequest):
        reason += f" ({differences(entry.model, revise(entry.name, entry.model, table))})"
    return reason
