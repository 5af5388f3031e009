"""The embedded store's writes, and the reads of the records that a commit checks."""

import secrets
import time
from collections.abc import Sequence
from importlib.resources import files
from itertools import repeat
from sqlite3 import Connection

from msgspec.structs import astuple, replace

from streamer.core.json_text import as_json
from streamer.core.models import MAX_CATEGORIES, MAX_TOTAL, Entry
from streamer.kinds import KINDS
from streamer.store.changes import Increments, Seen, split_id_name
from streamer.store.formats import format_for
from streamer.store.protocol import IdsChanged, OverLimit, Stale
from streamer.store.sqlite import removal
from streamer.store.sqlite.rows import MODEL_ID

_OF_MODELS = (*removal.OF_KEYS, "outcomes", "steps", "units")


def of_entry(entry: Entry, *rest: object) -> tuple[object, ...]:
    return (entry.name, entry.generation, *rest)


def model_id(db: Connection, entry: Entry) -> int:
    """0 if the model has been deleted."""
    return db.execute(f"SELECT {MODEL_ID}", of_entry(entry)).fetchone()[0] or 0


def seen_of(arrived: int, success: int | None, step: int | None) -> Seen:
    return Seen(arrived, None if success is None else bool(success), step)


def recall(db: Connection, entry: Entry, names: Sequence[str]) -> list[Seen | None]:
    model = model_id(db, entry)
    query = "SELECT arrived, success, step FROM ids WHERE model = ? AND key = ? AND id = ?"
    found = (db.execute(query, (model, *split_id_name(name))).fetchone() for name in names)
    return [seen and seen_of(*seen) for seen in found]


def recall_units(db: Connection, entry: Entry, names: Sequence[str]) -> list[str | None]:
    model = model_id(db, entry)
    query = "SELECT record FROM units WHERE model = ? AND name = ?"
    return [(row := db.execute(query, (model, name)).fetchone()) and row[0] for name in names]


def put(db: Connection, entries: Sequence[Entry], cleared: Sequence[Entry] = ()) -> str:
    """Forgettings are carried out here and not kept, since nothing can bring the keys back."""
    models = [entry.model for entry in entries if entry.model]
    if any(KINDS[model.kind].keeps_histograms for model in models):
        _add_tables(db, "schema_2.sql")
    if any(model.idle for model in models):
        _add_tables(db, "schema_3.sql")
    tables = removal.tables(db, _OF_MODELS)
    older = "SELECT id FROM models WHERE name = ? AND generation != ?"
    for replaced in [*map(of_entry, entries), *((entry.name, -1) for entry in cleared)]:
        for stale in db.execute(older, replaced).fetchall():
            for table in tables:
                db.execute(f"DELETE FROM {table} WHERE model = ?", stale)
            db.execute("DELETE FROM models WHERE id = ?", stale)
    kept = [replace(entry, forgotten=()) for entry in entries]
    for entry, stored in zip(entries, kept, strict=True):
        db.execute(
            "INSERT INTO models (name, generation, entry) VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET entry = excluded.entry",
            of_entry(entry, as_json(stored)),
        )
        model = model_id(db, entry)
        for forgetting in entry.forgotten:
            removal.forget(db, model, forgetting)
        if "arrivals" in tables:
            _follow_idle(db, model, entry.idle_since)
    if (needed := format_for(kept)) > db.execute("PRAGMA user_version").fetchone()[0]:
        db.execute(f"PRAGMA user_version = {needed}")
    stamp = secrets.token_hex(8)
    db.execute("UPDATE catalog SET stamp = ?", [stamp])
    return stamp


def _add_tables(db: Connection, schema: str) -> None:
    for statement in files(__package__).joinpath(schema).read_text().split(";"):
        db.execute(statement)  # executescript would end the transaction


def _follow_idle(db: Connection, model: int, since: int) -> None:
    """With `idle` every key has an arrival, and without it none has."""
    if not since:
        db.execute("DELETE FROM arrivals WHERE model = ?", [model])
    elif not db.execute("SELECT 1 FROM arrivals WHERE model = ?", [model]).fetchone():
        db.execute(
            "INSERT INTO arrivals SELECT model, key, ? FROM keys WHERE model = ?", [since, model]
        )


def _adding(table: str, model: int, *columns: str) -> str:
    """The statement that adds to a count. Before 3.35, SQLite must be told the table's key."""
    return (
        f"INSERT INTO {table} VALUES ({model}, {'?, ' * len(columns)}?) "
        f"ON CONFLICT (model, {', '.join(columns)}) DO UPDATE SET count = count + excluded.count"
    )


def add(db: Connection, increments: Increments, now: float) -> None:
    entry, lifetime = increments.entry, increments.lifetime
    if recall(db, entry, increments.ids.names) != list(increments.ids.before):
        raise IdsChanged
    if recall_units(db, entry, increments.units.names) != list(increments.units.before):
        raise IdsChanged
    model, before, keys_before = db.execute(
        "SELECT id, observations, keys FROM models WHERE name = ?", [entry.name]
    ).fetchone()
    total = before + lifetime.total()
    if total > MAX_TOTAL:
        raise OverLimit
    db.execute("UPDATE models SET observations = ? WHERE id = ?", [total, model])

    db.executemany(_adding("outcomes", model, "outcome"), lifetime.by_outcome().items())
    (outcomes,) = db.execute("SELECT outcomes FROM models WHERE id = ?", [model]).fetchone()
    if outcomes > MAX_CATEGORIES:
        raise OverLimit
    db.executemany(_adding("keys", model, "key"), (totals := lifetime.by_key()).items())
    (keys,) = db.execute("SELECT keys FROM models WHERE id = ?", [model]).fetchone()
    if increments.max_keys and keys > max(increments.max_keys, keys_before):
        raise Stale
    if increments.model.idle:
        arrived = zip(totals, repeat(time.time()))
        db.executemany(f"REPLACE INTO arrivals VALUES ({model}, ?, ?)", arrived)
    db.executemany(
        _adding("counts", model, "key", "outcome"),
        lifetime.cells(),
    )

    if steps := increments.kept_steps(now):
        db.executemany(
            _adding("history", model, "key", "step", "outcome"),
            ((k, step, o, n) for step, table in steps.items() for k, o, n in table.cells()),
        )
        db.executemany(
            _adding("steps", model, "step"),
            ((step, table.total()) for step, table in steps.items()),
        )
        db.execute(
            "UPDATE models SET oldest = min(coalesce(oldest, ?1), ?1), "
            "newest = max(coalesce(newest, ?2), ?2) WHERE id = ?3",
            [min(steps), max(steps), model],
        )

    if increments.amounts:
        from streamer.store.sqlite import histograms

        histograms.add(db, model, increments.histograms(now))

    forgotten = int(now) - increments.model.remember
    db.execute("DELETE FROM ids WHERE model = ? AND arrived < ?", [model, forgotten])
    db.executemany(
        f"REPLACE INTO ids VALUES ({model}, ?, ?, ?, ?, ?)",
        (
            (*split_id_name(name), *astuple(after))
            for name, before, after in zip(*increments.ids, strict=True)
            if after and after != before
        ),
    )
    for table in ("units", "ids") if increments.frees_units else ():
        db.execute(f"DELETE FROM {table} WHERE model = ?", [model])
    if increments.units.names:
        records = zip(*increments.units, strict=True)
        db.executemany(
            f"REPLACE INTO units VALUES ({model}, ?, ?)",
            ((name, after) for name, before, after in records if after != before),
        )
