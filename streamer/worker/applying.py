"""A worker's models file, applied so that an old one undoes nothing that came after it."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import cast

import msgspec

from streamer.core.definitions import revise
from streamer.core.models import Entry, Model
from streamer.core.revisions import (
    differences,
    digest,
    fits_any,
    note_of,
    note_of_rule,
    with_note,
    with_rule_notes,
)
from streamer.core.rule_checks import checked_rule
from streamer.core.rules import Rule
from streamer.counting import defining
from streamer.errors import BadRequest, UnknownModel, quoted
from streamer.kafka.cluster import Cluster
from streamer.kafka.models_topic import ModelsTopic
from streamer.kafka.publisher import Publisher
from streamer.store.protocol import Stale, Store

log = logging.getLogger(__name__)

ModelTable = Mapping[str, object]


def apply_models_file(
    store: Store, cluster: Cluster, publisher: Publisher, tables: Mapping[str, ModelTable]
) -> None:
    """Apply all the tables, apart from those that would take a model or a rule back."""
    in_topic = cache(partial(_notes_in_topic, store, cluster, publisher))
    while True:
        with suppress(Stale, UnknownModel):
            catalog = store.catalog()
            fresh: dict[str, ModelTable] = {}
            passed_over: list[tuple[str, str]] = []
            for name, table in tables.items():
                entry = catalog.entries.get(name)
                if not entry:
                    fresh[name] = table
                elif kept := _without_old(entry, table, in_topic, passed_over):
                    fresh[name] = kept
            planned, unchanged = defining.plan(store, catalog, fresh, cluster.topics.names)
            entries = {entry.name: entry for entry in planned}
            for name, table in tables.items():
                entry = entries.get(name) or catalog.entries[name]
                if (noted := _noted(entry, table)) != entry:
                    entries[name] = msgspec.structs.replace(noted, revision=entry.revision + 1)
            defining.put(store, catalog, list(entries.values()), unchanged)
            break
    for what, reason in passed_over:
        log.warning(
            "passing over %s in the models file, because %s. "
            "To apply it all the same, run `streamer define --file` on that file",
            what,
            reason,
        )


def _parts(table: ModelTable) -> tuple[ModelTable, Mapping[str, Rule]]:
    """A model's own table, and its rules. Each of those has a table of its own in the file."""
    own = dict(table)
    return own, cast("Mapping[str, Rule]", own.pop("alerts", {}))


def _noted(entry: Entry, table: ModelTable) -> Entry:
    own, rules = _parts(table)
    note = _note_of_table(own)
    return msgspec.structs.replace(
        entry,
        tables=entry.tables if note in entry.tables else with_note(entry.tables, note),
        rules=with_rule_notes(entry.rules, rules.items()),
    )


def _without_old(
    entry: Entry,
    table: ModelTable,
    in_topic: Callable[[], Mapping[str, set[str]]],
    passed_over: list[tuple[str, str]],
) -> ModelTable:
    own, rules = _parts(table)
    if own and _is_old(entry, own, in_topic):
        passed_over.append((f'"{entry.name}"', _reason(entry, own)))
        own = {}
    fresh = {}
    for name, rule in rules.items():
        if not (entry.model or own):
            passed_over.append((f"the rule {quoted(name)}", "its model has been deleted"))
        elif entry.model and _is_old_rule(entry, entry.model, name, rule):
            passed_over.append((f"the rule {quoted(name)}", "it would undo a later change"))
        else:
            fresh[name] = rule
    return {**own, "alerts": fresh} if fresh else own


def _is_old_rule(entry: Entry, model: Model, name: str, rule: Rule) -> bool:
    spellings = [rule]
    with suppress(BadRequest):
        spellings.append(checked_rule(model, rule))
    if (model.alerts or {}).get(name) in spellings:
        return False
    return any(note_of_rule(name, each) in entry.rules for each in spellings)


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
