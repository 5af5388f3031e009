"""The Redis store. Its scripts are in lua/, and its spelling of counts in redis_layout.py."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec

from streamer.changes import MAX_DEAD_LETTERS, Changes, DeadLetter, Progress, Seen
from streamer.models import MAX_CATEGORIES, Catalog, Entry, Model, decode_entry
from streamer.store import redis_layout as spelling
from streamer.store.protocol import (
    FORMAT,
    LISTED,
    Fenced,
    IdsChanged,
    OverLimit,
    Reading,
    Row,
    Stale,
    check_format,
)
from streamer.store.redis_server import RedisServer

_REFUSALS = {"stale": Stale, "fenced": Fenced, "ids": IdsChanged, "limit": OverLimit}
_PAGE = 2_000


class RedisStore:
    """The Store protocol on Redis, and what only workers keep: offsets, dead letters, reports."""

    def __init__(self, url: str, namespace: str) -> None:
        self._server = RedisServer(url)
        self.address = self._server.address
        self._root = f"{{{namespace}}}:"
        self._meta = self._root + "meta"
        self._entries: dict[str, tuple[str, Entry]] = {}  # each with the stamp it was read under
        self._catalog = Catalog()
        self._checked = False

    def check(self) -> None:
        self._server.check_keeps_everything()
        self._stamp()
        self._checked = True

    def _stamp(self) -> str:
        stamp, found = self._server.call("HMGET", self._meta, "stamp", "format")
        check_format(int(found or FORMAT), self.address)
        return stamp or ""

    def catalog(self) -> Catalog:
        catalog = self._catalog
        while (stamp := self._stamp()) != catalog.stamp:
            stored = self._server.scan(self._root + "models")
            catalog = Catalog(stamp, {name: decode_entry(text) for name, text in stored.items()})
            self._entries = {name: (stamp, e) for name, e in catalog.entries.items() if e.model}
        self._catalog = catalog
        return catalog

    def put(
        self,
        entries: Sequence[Entry],
        stamp: str,
        unchanged: Sequence[Reading] = (),
        offsets: Mapping[str, int] | None = None,
    ) -> str:
        replaced = self._fields("models", [entry.name for entry in entries])
        older = [
            old
            for entry, text in zip(entries, replaced, strict=True)
            if text and (old := decode_entry(text)).generation != entry.generation
        ]
        arguments = {
            "stamp": stamp,
            "new_stamp": secrets.token_hex(8),
            "entries": _encoded(entries),
            "trash": [self._prefix(old) for old in older],
            "unchanged": [
                (self._prefix(r.entry), r.outcome_count, r.newest is not None) for r in unchanged
            ],
            "offsets": None if offsets is None else [(k, str(n)) for k, n in offsets.items()],
        }
        new_stamp = self._write("put", ["meta", "models", "offsets", "trash"], arguments)
        self._empty_trash()
        return new_stamp

    def commit(self, changes: Changes) -> str:
        progress = changes.progress or Progress()
        arguments = {
            "stamp": changes.stamp,
            "new_stamp": secrets.token_hex(8) if changes.created else changes.stamp,
            "now": int(changes.now),
            "created": _encoded(changes.created),
            "models": [
                spelling.commit_arguments(self._prefix(each.entry), each, changes.now)
                for each in changes.increments
            ],
            "offsets": [
                (lane, "" if before is None else str(before), str(after))
                for lane, (before, after) in progress.offsets.items()
            ],
            "letters": list(map(_json, progress.letters[-MAX_DEAD_LETTERS:])),
            "reasons": list(progress.reasons.items()),
            "most_letters": MAX_DEAD_LETTERS,
            "most_outcomes": MAX_CATEGORIES,
            "listed": LISTED,
        }
        hashes = ["meta", "models", "offsets", "dead-letters", "dead-letter-reasons"]
        return self._write("commit", hashes, arguments)

    def expire(self, entry: Entry, floor: int) -> None:
        while not self._server.run("expire", [self._meta], *self._place(entry), floor):
            pass

    def read(self, name: str, key: str | None = None, brief: bool = False) -> Reading:
        while True:
            stamp, entry = self._entries.get(name) or self._look_up(name)
            asked = () if key is None else (key, int(brief))
            reply = self._server.run(
                "read", [self._meta], stamp, *self._place(entry), LISTED, *asked
            )
            if reply is not None:
                break
            self._entries.pop(name, None)
        state, keys, outcome_count, outcomes, row, whole = reply
        if row is None:
            row = self._server.call("HGETALL", f"{self._prefix(entry)}row:{key}")
        observations, oldest, newest = (n and int(n) for n in state)
        model = _model(entry)
        sizes = observations or 0, keys, outcome_count
        counts = spelling.row_of(model, row)
        unlisted = (
            (whole[0] - len(counts), int(whole[1]) - sum(counts.values())) if whole else (0, 0)
        )
        return Reading(entry, model, *sizes, outcomes, oldest, newest, counts, unlisted)

    def outcomes(self, entry: Entry, among: Sequence[str] | None = None) -> dict[str, int]:
        if among is None:
            return self._counts(self._prefix(entry) + "outcomes")
        found = self._fields("outcomes", among, self._prefix(entry))
        return {outcome: int(n) for outcome, n in zip(among, found, strict=True) if n}

    def totals(self, entry: Entry) -> dict[str, int]:
        return self._counts(self._prefix(entry) + "keys")

    def rows(self, entry: Entry, step: int | None = None) -> dict[str, Row]:
        model, (prefix, layout) = _model(entry), self._place(entry)
        table, page = prefix + spelling.table_prefix(step), _PAGE if layout == "coin" else 100
        rows: dict[str, Row] = {}
        cursor = None
        while cursor != "0":
            cursor, keys, found, successes = self._packed("rows", table, layout, cursor or 0, page)
            if layout == "coin":
                counts = map(spelling.coin_row, map(int, found), map(int, successes))
            else:
                counts = map(partial(spelling.row_of, model), found)
            rows.update(zip(keys, counts, strict=True))
        return rows

    def rows_of(self, entry: Entry, keys: Sequence[str]) -> list[Row]:
        found = self._packed("named", *self._place(entry), *keys)
        return [spelling.row_of(_model(entry), row) for row in found]

    def steps(self, entry: Entry) -> dict[int, int]:
        totals = self._counts(self._prefix(entry) + "steps")
        return dict(sorted((int(step), n) for step, n in totals.items() if n > 0))

    def history(self, entry: Entry, key: str, first: int, last: int) -> dict[int, Row]:
        model, found = _model(entry), self._packed("history", *self._place(entry), key, first, last)
        return {step: spelling.row_of(model, row) for step, row in found}

    def recall(self, entry: Entry, ids: Sequence[tuple[str, str]]) -> list[Seen | None]:
        fields = [spelling.id_field(*name) for name in ids]
        new, old = (self._fields(name, fields, self._prefix(entry)) for name in ("ids", "ids:old"))
        found = (a or b for a, b in zip(new, old, strict=True))
        return [spelling.seen_of(value) if value else None for value in found]

    def ids(self, entry: Entry) -> Iterator[tuple[str, str, Seen]]:
        new, old = (self._server.scan(self._prefix(entry) + name) for name in ("ids", "ids:old"))
        for field, value in (old | new).items():
            yield *spelling.split_id_field(field), spelling.seen_of(value)

    def close(self) -> None:
        self._server.close()

    def offsets(self) -> dict[str, int]:
        return self._counts(self._root + "offsets")

    def forget_offsets(self, lanes: Sequence[str]) -> None:
        if lanes:
            self._server.call("HDEL", self._root + "offsets", *lanes)

    def dead_letters(self, limit: int) -> list[DeadLetter]:
        last = int(self._server.call("HGET", self._meta, "dead_letters") or 0)
        numbers = [str(n) for n in range(last, max(last - limit, 0), -1)]
        found = self._fields("dead-letters", numbers)
        return [msgspec.json.decode(text, type=DeadLetter) for text in found if text]

    def dead_letter_totals(self) -> dict[str, int]:
        return self._counts(self._root + "dead-letter-reasons")

    def reports(self) -> dict[str, str]:
        return self._server.scan(self._root + "workers")

    def report(self, worker: str, text: str | None) -> None:
        """Replace a worker's report, or with None remove it."""
        change = ("HDEL", worker) if text is None else ("HSET", worker, text)
        self._server.call(change[0], self._root + "workers", *change[1:])

    def _prefix(self, entry: Entry) -> str:
        return f"{self._root}model:{entry.name}:{entry.generation}:"

    def _place(self, entry: Entry) -> tuple[str, str]:
        return self._prefix(entry), spelling.layout(_model(entry))

    def _look_up(self, name: str) -> tuple[str, Entry]:
        stamp, (text,) = self._stamp(), self._fields("models", [name])
        if not stamp or not text or not (entry := decode_entry(text)).model:
            raise self.catalog().unknown(name)
        self._entries[name] = stamp, entry
        return stamp, entry

    def _counts(self, name: str) -> dict[str, int]:
        found = self._server.scan(name)
        return dict(zip(found, map(int, found.values()), strict=True))

    def _fields(self, name: str, fields: Sequence[str], prefix: str = "") -> list[str | None]:
        pages = (fields[i : i + _PAGE] for i in range(0, len(fields), _PAGE))
        name = (prefix or self._root) + name
        return [value for page in pages for value in self._server.call("HMGET", name, *page)]

    def _packed(self, script: str, *arguments: object) -> Any:
        return msgspec.msgpack.decode(self._server.run(script, [self._meta], *arguments, raw=True))

    def _write(self, script: str, hashes: list[str], arguments: dict[str, Any]) -> str:
        if not self._checked:
            self.check()
        packed = msgspec.msgpack.encode({**arguments, "format": FORMAT})
        keys = [self._root + name for name in hashes]
        verdict = self._server.run(script, keys, packed, patience=len(packed) / 500_000)
        if verdict != "ok":
            raise _REFUSALS[verdict]
        return str(arguments["new_stamp"])

    def _empty_trash(self) -> None:
        """Free deleted models. The list is in Redis, so the next `put` ends an interrupted job."""
        for prefix in self._server.call("HKEYS", self._root + "trash"):
            cursor = None
            while cursor != "0":
                pattern = ("MATCH", f"{prefix}*", "COUNT", _PAGE)
                cursor, names = self._server.call("SCAN", cursor or 0, *pattern)
                if names:
                    self._server.call("UNLINK", *names)
            self._server.call("HDEL", self._root + "trash", prefix)


def _model(entry: Entry) -> Model:
    assert entry.model
    return entry.model


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _encoded(entries: Sequence[Entry]) -> list[tuple[str, str]]:
    return [(entry.name, _json(entry)) for entry in entries]
