"""A worker's models file, applied so that an old one undoes nothing that came after it."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial

import msgspec

from streamer.core.definitions import revise
from streamer.core.models import Entry
from streamer.core.revisions import differences, digest, fits_any, note_of, with_note
from streamer.counting import defining
from streamer.errors import BadRequest, UnknownModel
from streamer.kafka.cluster import Cluster
from streamer.kafka.models_topic import ModelsTopic
from streamer.kafka.publisher import Publisher
from streamer.store.protocol import Stale, Store

log = logging.getLogger(__name__)

ModelTable = Mapping[str, object]


def apply_models_file(
    store: Store, cluster: Cluster, publisher: Publisher, tables: Mapping[str, ModelTable]
) -> None:
    """Apply all the tables, apart from those that would take a model back to what it was."""
    in_topic = cache(partial(_notes_in_topic, store, cluster, publisher))
    while True:
        with suppress(Stale, UnknownModel):
            catalog = store.catalog()
            known = [catalog.entries[name] for name in tables if name in catalog.entries]
            old = {e.name: e for e in known if _is_old(e, tables[e.name], in_topic)}
            fresh = {name: table for name, table in tables.items() if name not in old}
            planned, unchanged = defining.plan(store, catalog, fresh, cluster.topics.names)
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


def _is_old(
    entry: Entry, table: ModelTable, in_topic: Callable[[], Mapping[str, set[str]]]
) -> bool:
    with suppress(BadRequest):
        if entry.model and revise(entry.name, entry.model, table) == entry.model:
            return False
    if not entry.model and not entry.past:
        return True  # deleted by a version that kept no notes, so any table may be the old one
    return (
        _note_of_table(table) in entry.tables
        or fits_any(entry, table, entry.past)
        or fits_any(entry, table, in_topic().get(entry.name, ()))
    )


def _note_of_table(table: ModelTable) -> str:
    return digest({field: digest(value) for field, value in table.items()})


def _notes_in_topic(store: Store, cluster: Cluster, publisher: Publisher) -> dict[str, set[str]]:
    """Until it is compacted, the topic also has the definitions of which no entry has a note."""
    notes: dict[str, set[str]] = {}

    def take(entry: Entry) -> None:
        if entry.model:
            notes.setdefault(entry.name, set()).add(note_of(entry.model))

    ModelsTopic(cluster, publisher, take).reconcile(store)
    return notes


def _reason(entry: Entry, table: ModelTable) -> str:
    if not entry.model:
        return "the model has been deleted"
    reason = "it would undo a later change"
    with suppress(BadRequest):
        reason += f" ({differences(entry.model, revise(entry.name, entry.model, table))})"
    return reason
