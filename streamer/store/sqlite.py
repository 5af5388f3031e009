"""The embedded store. schema.sql has its tables."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from sqlite3 import Connection
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import astuple

from streamer.core.models import MAX_CATEGORIES, MAX_MODELS, MAX_TOTAL, Catalog, Entry, decode_entry
from streamer.kinds import KINDS
from streamer.store import sqlite_journal, sqlite_rows
from streamer.store.changes import Changes, DeadLetter, Increments, Seen, Skips, split_id_name
from streamer.store.count_table import NO_STEP
from streamer.store.protocol import (
    LISTED,
    History,
    IdsChanged,
    Outcomes,
    OverLimit,
    Reading,
    Row,
    Stale,
    format_for,
)
from streamer.store.sqlite_file import SqliteFile
from streamer.store.sqlite_rows import MODEL_ID

if TYPE_CHECKING:
    from streamer.store.histogram_table import HistogramTable


class SqliteStore:
    """The Store protocol on one file."""

    def __init__(self, path: str) -> None:
        self._file = SqliteFile(path)
        self.address = self._file.address
        self._catalog = Catalog()

    def check(self) -> None:
        self.catalog()

    def now(self) -> float:
        return time.time()

    def catalog(self) -> Catalog:
        with self._file.reading() as db:
            catalog = self._catalog
            if _stamp(db) != catalog.stamp:
                catalog = self._catalog = _catalog(db)
            return catalog

    def put(
        self,
        entries: Sequence[Entry],
        stamp: str,
        unchanged: Sequence[Reading] = (),
        offsets: Mapping[str, int] | None = None,
    ) -> str:
        with self._file.writing() as db:
            if _stamp(db) != stamp:
                raise Stale
            for before in unchanged:
                now = _read(db, before.entry.name, None)
                if now.outcome_count != before.outcome_count or (
                    (now.newest is None) != (before.newest is None)
                ):
                    raise Stale
            return _put(db, entries)

    def commit(self, changes: Changes) -> str:
        assert changes.progress is None, "workers commit to Redis"
        with self._file.writing() as db:
            if _stamp(db) != changes.stamp and not _still_holds(db, changes):
                raise Stale
            stamp = _put(db, changes.created) if changes.created else changes.stamp
            for increments in changes.increments:
                _add(db, increments, changes.now)
            return stamp

    def expire(self, entry: Entry, floor: int) -> None:
        with self._file.writing() as db:
            old = f"model = {MODEL_ID} AND step > {NO_STEP} AND step < ?"
            for table in ("history", "steps", *_added_tables(db)[:1]):
                db.execute(f"DELETE FROM {table} WHERE {old}", _of(entry, floor))
            db.execute(
                "UPDATE models SET oldest = max(oldest, ?3) WHERE name = ?1 AND generation = ?2",
                _of(entry, floor),
            )

    def read(self, name: str, key: str | None = None, brief: bool = False) -> Reading:
        with self._file.reading() as db:
            return _read(db, name, key, brief)

    def outcomes(self, entry: Entry, among: Sequence[str] | None = None) -> dict[str, int]:
        query = f"SELECT outcome, count FROM outcomes WHERE model = {MODEL_ID}"
        with self._file.reading() as db:
            if among is None:
                return dict(db.execute(query, _of(entry)))
            found = (db.execute(f"{query} AND outcome = ?", _of(entry, o)) for o in among)
            return dict(pair for pairs in found for pair in pairs)

    def totals(self, entry: Entry) -> dict[str, int]:
        with self._file.reading() as db:
            return dict(
                db.execute(f"SELECT key, count FROM keys WHERE model = {MODEL_ID}", _of(entry))
            )

    def rows(
        self, entry: Entry, step: int | None = None, only: Outcomes | None = None
    ) -> dict[str, Row]:
        with self._file.reading() as db:
            return sqlite_rows.table(db, entry, step, only)

    def rows_of(
        self,
        entry: Entry,
        keys: Sequence[str],
        only: Outcomes | None = None,
        step: int | None = None,
    ) -> list[Row]:
        with self._file.reading() as db:
            return sqlite_rows.named(db, entry, keys, step, only)

    def steps(self, entry: Entry) -> dict[int, int]:
        query = (
            f"SELECT step, count FROM steps WHERE model = {MODEL_ID} AND count > 0 ORDER BY step"
        )
        with self._file.reading() as db:
            return dict(db.execute(query, _of(entry)))

    def histories(
        self, entry: Entry, keys: Sequence[str], steps: range, only: Outcomes | None = None
    ) -> list[History]:
        with self._file.reading() as db:
            return [sqlite_rows.history(db, entry, key, steps, only) for key in keys]

    def histograms(
        self, entry: Entry, keys: Sequence[str] | None = None, steps: range | None = None
    ) -> "HistogramTable":
        from streamer.store import sqlite_histograms

        with self._file.reading() as db:
            return sqlite_histograms.read(db, entry, keys, steps)

    def recall(self, entry: Entry, names: Sequence[str]) -> list[Seen | None]:
        with self._file.reading() as db:
            return _recall(db, entry, names)

    def ids(self, entry: Entry) -> Iterator[tuple[str, str, Seen]]:
        query = f"SELECT key, id, arrived, success, step FROM ids WHERE model = {MODEL_ID}"
        with self._file.reading() as db:
            for key, id_, *seen in db.execute(query, _of(entry)):
                yield key, id_, _seen(*seen)

    def recall_units(self, entry: Entry, names: Sequence[str]) -> list[str | None]:
        with self._file.reading() as db:
            return _recall_units(db, entry, names)

    def units(self, entry: Entry) -> Iterator[tuple[str, str]]:
        with self._file.reading() as db:
            yield from db.execute(
                f"SELECT name, record FROM units WHERE model = {MODEL_ID}", _of(entry)
            )

    def journal(self, names: Sequence[str]) -> list[str | None]:
        with self._file.reading() as db:
            return sqlite_journal.read(db, names)

    def amend_journal(self, name: str, before: str | None, texts: Mapping[str, str | None]) -> bool:
        with self._file.writing() as db:
            return sqlite_journal.amend(db, name, before, texts)

    def offsets(self) -> dict[str, int]:
        return {}

    def dead_letters(self, limit: int) -> list[DeadLetter]:
        return []

    def dead_letter_totals(self) -> dict[str, int]:
        return {}

    def skips(self, entry: Entry) -> Skips:
        return Skips()

    def reports(self) -> dict[str, str]:
        return {}

    def close(self) -> None:
        self._file.close()


def _of(entry: Entry, *rest: object) -> tuple[object, ...]:
    return (entry.name, entry.generation, *rest)


def _seen(arrived: int, success: int | None, step: int | None) -> Seen:
    return Seen(arrived, None if success is None else bool(success), step)


def _stamp(db: Connection) -> str:
    return str(db.execute("SELECT stamp FROM catalog").fetchone()[0])


def _still_holds(db: Connection, changes: Changes) -> bool:
    catalog = _catalog(db)
    if not changes.based_on or len(catalog.models) + len(changes.created) > MAX_MODELS:
        return False
    return all(catalog.entries.get(name) == entry for name, entry in changes.based_on.items())


def _catalog(db: Connection) -> Catalog:
    entries = db.execute("SELECT name, entry FROM models")
    return Catalog(_stamp(db), {name: decode_entry(entry) for name, entry in entries})


def _read(db: Connection, name: str, key: str | None, brief: bool = False) -> Reading:
    found = db.execute(
        "SELECT id, entry, observations, keys, outcomes, oldest, newest FROM models WHERE name = ?",
        [name],
    ).fetchone()
    entry = found and decode_entry(found[1])
    if not entry or not entry.model:
        raise _catalog(db).unknown(name)
    id_, _, observations, keys, outcome_count, oldest, newest = found
    outcomes = None
    if entry.model.outcomes is None and outcome_count <= LISTED:
        outcomes = [o for (o,) in db.execute("SELECT outcome FROM outcomes WHERE model = ?", [id_])]
    cells = "FROM counts WHERE model = ?1 AND key = ?2"
    query, unlisted = f"SELECT outcome, count {cells} AND count > 0", (0, 0)
    is_cut = brief and entry.model.outcomes is None and outcome_count > LISTED
    order = f" ORDER BY count DESC, outcome LIMIT {LISTED}" if is_cut else ""
    row = dict(db.execute(query + order, [id_, key]))
    if is_cut and len(row) == LISTED:
        query = f"SELECT count(*), (SELECT count FROM keys WHERE model = ?1 AND key = ?2) {cells}"
        length, total = db.execute(query, [id_, key]).fetchone()
        unlisted = length - LISTED, total - sum(row.values())
    sizes = observations, keys, outcome_count
    has_ids = db.execute("SELECT 1 FROM ids WHERE model = ? LIMIT 1", [id_]).fetchone() is not None
    return Reading(entry, entry.model, *sizes, outcomes, oldest, newest, row, unlisted, has_ids)


def _recall(db: Connection, entry: Entry, names: Sequence[str]) -> list[Seen | None]:
    (model,) = db.execute(f"SELECT {MODEL_ID}", _of(entry)).fetchone()
    query = "SELECT arrived, success, step FROM ids WHERE model = ? AND key = ? AND id = ?"
    found = (db.execute(query, (model, *split_id_name(name))).fetchone() for name in names)
    return [seen and _seen(*seen) for seen in found]


def _recall_units(db: Connection, entry: Entry, names: Sequence[str]) -> list[str | None]:
    (model,) = db.execute(f"SELECT {MODEL_ID}", _of(entry)).fetchone()
    query = "SELECT record FROM units WHERE model = ? AND name = ?"
    return [(row := db.execute(query, (model, name)).fetchone()) and row[0] for name in names]


def _added_tables(db: Connection) -> list[str]:
    """Those of schema_2.sql, if the file has them."""
    found = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'histograms'").fetchone()
    return ["histograms", "units"] if found else []


def _put(db: Connection, entries: Sequence[Entry]) -> str:
    if any(entry.model and KINDS[entry.model.kind].keeps_histograms for entry in entries):
        for statement in files(__package__).joinpath("schema_2.sql").read_text().split(";"):
            db.execute(statement)  # executescript would end the transaction
    added = _added_tables(db)
    for entry in entries:
        older = "SELECT id FROM models WHERE name = ? AND generation != ?"
        for stale in db.execute(older, _of(entry)).fetchall():
            for table in ("counts", "keys", "outcomes", "history", "steps", "ids", *added):
                db.execute(f"DELETE FROM {table} WHERE model = ?", stale)
            db.execute("DELETE FROM models WHERE id = ?", stale)
        db.execute(
            "INSERT INTO models (name, generation, entry) VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET entry = excluded.entry",
            _of(entry, msgspec.json.encode(entry).decode()),
        )
    if (needed := format_for(entries)) > db.execute("PRAGMA user_version").fetchone()[0]:
        db.execute(f"PRAGMA user_version = {needed}")
    stamp = secrets.token_hex(8)
    db.execute("UPDATE catalog SET stamp = ?", [stamp])
    return stamp


def _adding(table: str, model: int, *columns: str) -> str:
    """The statement that adds to a count. Before 3.35, SQLite must be told the table's key."""
    return (
        f"INSERT INTO {table} VALUES ({model}, {'?, ' * len(columns)}?) "
        f"ON CONFLICT (model, {', '.join(columns)}) DO UPDATE SET count = count + excluded.count"
    )


def _add(db: Connection, increments: Increments, now: float) -> None:
    entry, lifetime = increments.entry, increments.lifetime
    if _recall(db, entry, increments.ids.names) != list(increments.ids.before):
        raise IdsChanged
    if _recall_units(db, entry, increments.units.names) != list(increments.units.before):
        raise IdsChanged
    model, before = db.execute(
        "SELECT id, observations FROM models WHERE name = ?", [entry.name]
    ).fetchone()
    total = before + lifetime.total()
    if total > MAX_TOTAL:
        raise OverLimit
    db.execute("UPDATE models SET observations = ? WHERE id = ?", [total, model])

    db.executemany(_adding("outcomes", model, "outcome"), lifetime.by_outcome().items())
    (outcomes,) = db.execute("SELECT outcomes FROM models WHERE id = ?", [model]).fetchone()
    if outcomes > MAX_CATEGORIES:
        raise OverLimit
    db.executemany(_adding("keys", model, "key"), lifetime.by_key().items())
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
        from streamer.store import sqlite_histograms

        sqlite_histograms.add(db, model, increments.histograms(now))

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
