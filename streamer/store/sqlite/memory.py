"""How much of the embedded store's file each model takes."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from streamer.core.models import Entry
from streamer.store.sqlite.removal import tables

# About the bytes of a row, with those of its index.
_BY_KEY = {
    "keys": "length(key) + 9",
    "counts": "length(key) + length(outcome) + 10",
    "history": "2 * (length(key) + length(outcome) + 13)",
    "arrivals": "2 * (length(key) + 12)",
    "histograms": "2 * length(key) + length(histogram) + 40",
}
_OTHERS = {
    "outcomes": "length(outcome) + 9",
    "steps": "12",
    "ids": "2 * (length(key) + length(id) + 15)",
    "units": "length(name) + length(record) + 9",
}


def memory(db: Connection, entries: Sequence[Entry], samples: int) -> list[int]:
    """The pages in use, shared out by estimates of the models' rows."""
    by_key, others = tables(db, list(_BY_KEY)), tables(db, list(_OTHERS))
    query = "SELECT name, id, keys, length(entry) FROM models"
    models = {name: rest for name, *rest in db.execute(query)}

    def estimate(model: int, keys: int, size: float) -> float:
        picked = list(_spread(db, model, keys, samples))
        for table in by_key if picked else ():
            rows = f"SELECT total({_BY_KEY[table]}) FROM {table} WHERE model = ? AND key = ?"
            found = sum(db.execute(rows, [model, key]).fetchone()[0] for key in picked)
            size += found * keys / len(picked)
        for table in others:
            rows = f"FROM {table} WHERE model = ?1"
            mean = f"SELECT avg(size) FROM (SELECT {_OTHERS[table]} AS size {rows} LIMIT {samples})"
            size += db.execute(f"SELECT count(*) * ({mean}) {rows}", [model]).fetchone()[0] or 0
        return size

    sizes = [estimate(*models[entry.name]) if entry.name in models else 0 for entry in entries]
    pages, free, page_size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    scale = (pages - free) * page_size / (sum(sizes) or 1)
    return [round(scale * size) for size in sizes]


def _spread(db: Connection, model: int, keys: int, samples: int) -> Iterator[str]:
    """Keys at even distances."""
    query = "SELECT key FROM keys WHERE model = ? AND key >= ? ORDER BY key LIMIT 1 OFFSET ?"
    key, distance, offset = "", -(-keys // samples), 0
    while keys and (found := db.execute(query, [model, key, offset]).fetchone()):
        yield (key := found[0])
        offset = distance
