"""The embedded store. schema.sql has its tables."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from sqlite3 import Connection
from typing import TYPE_CHECKING

from streamer.core.models import MAX_MODELS, Catalog, Entry, decode_entry
from streamer.store.changes import Changes, DeadLetter, Seen, Skips
from streamer.store.count_table import NO_STEP
from streamer.store.protocol import (
    LISTED,
    Flips,
    History,
    Outcomes,
    Reading,
    Row,
    Stale,
)
from streamer.store.sqlite import journal, removal, rows, writes
from streamer.store.sqlite.file import SqliteFile
from streamer.store.sqlite.memory import memory
from streamer.store.sqlite.rows import MODEL_ID
from streamer.store.sqlite.writes import of_entry, seen_of

if TYPE_CHECKING:
    from streamer.store.histogram_table import HistogramTable


class SqliteStore:
    """The Shard protocol on one file."""

    def __init__(self, path: str) -> None:
        self._file = SqliteFile(path)
        self.address = self._file.address
        self._catalog = Catalog()

    @property
    def shards(self) -> Sequence["SqliteStore"]:
        return (self,)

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
        is_restored: bool = False,
    ) -> str:
        with self._file.writing() as db:
            if _stamp(db) != stamp:
                raise Stale
            if any(r.extent != _read(db, r.entry.name, None).extent for r in unchanged):
                raise Stale
            cleared = _catalog(db).cleared_by(entries) if any(e.cleared for e in entries) else []
            return writes.put(db, entries, cleared)

    def commit(self, changes: Changes) -> str:
        assert changes.progress is None, "workers commit to Redis"
        with self._file.writing() as db:
            if _stamp(db) != changes.stamp and not _still_holds(db, changes):
                raise Stale
            stamp = writes.put(db, changes.created) if changes.created else changes.stamp
            for increments in changes.increments:
                writes.add(db, increments, changes.now)
            return stamp

    def expire(self, entry: Entry, floor: int) -> None:
        with self._file.writing() as db:
            old = f"model = {MODEL_ID} AND step > {NO_STEP} AND step < ?"
            for table in removal.tables(db, ("history", "steps", "histograms")):
                db.execute(f"DELETE FROM {table} WHERE {old}", of_entry(entry, floor))
            db.execute(
                "UPDATE models SET oldest = max(oldest, ?3) WHERE name = ?1 AND generation = ?2",
                of_entry(entry, floor),
            )

    def totals_of(self, entry: Entry, keys: Sequence[str]) -> dict[str, int]:
        with self._file.reading() as db:
            model = writes.model_id(db, entry)
            query = "SELECT key, count FROM keys WHERE model = ? AND key = ?"
            return dict(pair for key in keys for pair in db.execute(query, [model, key]))

    def paused(self, stamp: str) -> AbstractContextManager[Callable[[], bool]]:
        return nullcontext(lambda: True)  # it has no offsets

    def finish_removals(self, name: str) -> None:
        """Each is one transaction, so none is ever outstanding."""

    def drop_quiet(self, entry: Entry, clock: float) -> int:
        assert entry.model and entry.model.idle
        query = f"SELECT key FROM arrivals WHERE model = {MODEL_ID} AND arrived < ?"
        given = of_entry(entry, clock - entry.model.idle)
        with self._file.reading() as db:
            if not db.execute(f"{query} LIMIT 1", given).fetchall():
                return 0
        with self._file.writing() as db:
            keys = [key for (key,) in db.execute(query, given)]
            removal.remove(db, writes.model_id(db, entry), keys)
        return len(keys)

    def memory(self, entries: Sequence[Entry], samples: int) -> list[int]:
        with self._file.reading() as db:
            return memory(db, entries, samples)

    def read(self, name: str, key: str | None = None, brief: bool = False) -> Reading:
        with self._file.reading() as db:
            return _read(db, name, key, brief)

    def key_count(self, reading: Reading) -> int:
        return reading.keys

    def outcomes(self, entry: Entry, among: Sequence[str] | None = None) -> dict[str, int]:
        query = f"SELECT outcome, count FROM outcomes WHERE model = {MODEL_ID}"
        with self._file.reading() as db:
            if among is None:
                return dict(db.execute(query, of_entry(entry)))
            found = (db.execute(f"{query} AND outcome = ?", of_entry(entry, o)) for o in among)
            return dict(pair for pairs in found for pair in pairs)

    def totals(self, entry: Entry) -> dict[str, int]:
        with self._file.reading() as db:
            return dict(
                db.execute(f"SELECT key, count FROM keys WHERE model = {MODEL_ID}", of_entry(entry))
            )

    def rows(
        self, entry: Entry, step: int | None = None, only: Outcomes | None = None
    ) -> dict[str, Row]:
        with self._file.reading() as db:
            return rows.table(db, entry, step, only)

    def flips(self, entry: Entry, step: int, only: Outcomes | None = None) -> Flips:
        return Flips.of(self.rows(entry, step, only))

    def rows_of(
        self,
        entry: Entry,
        keys: Sequence[str],
        only: Outcomes | None = None,
        step: int | None = None,
    ) -> list[Row]:
        with self._file.reading() as db:
            return rows.named(db, entry, keys, step, only)

    def steps(self, entry: Entry) -> dict[int, int]:
        query = (
            f"SELECT step, count FROM steps WHERE model = {MODEL_ID} AND count > 0 ORDER BY step"
        )
        with self._file.reading() as db:
            return dict(db.execute(query, of_entry(entry)))

    def histories(
        self, entry: Entry, keys: Sequence[str], steps: range, only: Outcomes | None = None
    ) -> list[History]:
        with self._file.reading() as db:
            return [rows.history(db, entry, key, steps, only) for key in keys]

    def histograms(
        self, entry: Entry, keys: Sequence[str] | None = None, steps: range | None = None
    ) -> "HistogramTable":
        from streamer.store.sqlite import histograms

        with self._file.reading() as db:
            return histograms.read(db, entry, keys, steps)

    def recall(self, entry: Entry, names: Sequence[str]) -> list[Seen | None]:
        with self._file.reading() as db:
            return writes.recall(db, entry, names)

    def ids(self, entry: Entry) -> Iterator[tuple[str, str, Seen]]:
        query = f"SELECT key, id, arrived, success, step FROM ids WHERE model = {MODEL_ID}"
        with self._file.reading() as db:
            for key, id_, *seen in db.execute(query, of_entry(entry)):
                yield key, id_, seen_of(*seen)

    def recall_units(self, entry: Entry, names: Sequence[str]) -> list[str | None]:
        with self._file.reading() as db:
            return writes.recall_units(db, entry, names)

    def units(self, entry: Entry) -> Iterator[tuple[str, str]]:
        with self._file.reading() as db:
            yield from db.execute(
                f"SELECT name, record FROM units WHERE model = {MODEL_ID}", of_entry(entry)
            )

    def journal(self, names: Sequence[str]) -> list[str | None]:
        with self._file.reading() as db:
            return journal.read(db, names)

    def amend_journal(self, name: str, before: str | None, texts: Mapping[str, str | None]) -> bool:
        with self._file.writing() as db:
            return journal.amend(db, name, before, texts)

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
