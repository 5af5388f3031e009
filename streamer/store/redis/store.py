"""The Store protocol on Redis."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, Literal

import msgspec

from streamer.core.json_text import as_json
from streamer.core.models import (
    MAX_CATEGORIES,
    MAX_MODELS,
    MAX_TOTAL,
    Entry,
    decode_entry,
)
from streamer.errors import UnknownModel
from streamer.store.changes import (
    MAX_DEAD_LETTERS,
    MAX_WARNINGS,
    Changes,
    DeadLetter,
    Mark,
    Progress,
    Seen,
    Skips,
    split_id_name,
)
from streamer.store.formats import format_for
from streamer.store.protocol import LISTED, Claimed, Fenced, IdsChanged, OverLimit, Reading, Stale
from streamer.store.redis import layout as spelling
from streamer.store.redis import pages as paged
from streamer.store.redis.memory import memory
from streamer.store.redis.pausing import paused
from streamer.store.redis.reader import RedisReader, model_of
from streamer.store.redis.removal import Removal, Removing, drop_quiet
from streamer.store.redis.trash import empty_trash, free

_REFUSALS = {
    "stale": Stale,
    "fenced": Fenced,
    "ids": IdsChanged,
    "claimed": Claimed,
    "limit": OverLimit,
    "removing": Removing,
}
_COSTLY_PAGE = 500
"""For dead letters and a scan of units, which may be many kB each."""
_JOURNAL_PAGE = 100


class RedisStore(RedisReader):
    """The Shard and WorkerStore protocols."""

    _checked = False

    @property
    def shards(self) -> Sequence["RedisStore"]:
        return (self,)

    def check(self) -> None:
        self._server.check_keeps_everything()
        self.stamp()
        self._checked = True

    def put(
        self,
        entries: Sequence[Entry],
        stamp: str,
        unchanged: Sequence[Reading] = (),
        offsets: Mapping[str, int] | None = None,
        is_restored: bool = False,
        moved_lanes: Sequence[tuple[str, str]] = (),
    ) -> str:
        new_stamp = secrets.token_hex(8)
        self.swap(entries, stamp, new_stamp, unchanged, offsets, moved_lanes)
        self.empty_trash()
        return new_stamp

    def swap(
        self,
        entries: Sequence[Entry],
        stamp: str,
        new_stamp: str,
        unchanged: Sequence[Reading] = (),
        offsets: Mapping[str, int] | None = None,
        moved_lanes: Sequence[tuple[str, str]] = (),
        meta: Mapping[str, str] = {},
    ) -> str:
        """The step of `put` that is atomic. It also sets these fields of `meta`."""
        if is_shard := self._shards > 1:
            meta = {**meta, "shards": str(self._shards)}
        replaced = paged.texts(self._server, self._root + "models", [e.name for e in entries])
        older = [
            old
            for entry in entries
            if (text := replaced.get(entry.name))
            and (old := decode_entry(text)).generation != entry.generation
        ]
        cleared = self.catalog().cleared_by(entries) if any(e.cleared for e in entries) else []
        arguments = {
            "stamp": stamp,
            "new_stamp": new_stamp,
            "entries": _encoded(entries),
            "format": max(format_for(entries), 3 if is_shard else 1),
            "meta": list(meta.items()),
            "trash": [self._prefix(old) for old in older + cleared],
            "cleared": [old.name for old in cleared],
            "unchanged": [(self._prefix(r.entry), *r.extent) for r in unchanged],
            "offsets": None if offsets is None else [(k, str(n)) for k, n in offsets.items()],
            "moved_lanes": moved_lanes,
        }
        return self._write("put", ["meta", "models", "offsets", "trash"], arguments)

    def empty_trash(self) -> None:
        empty_trash(self._server, self._root)

    def clear(self) -> None:
        """Remove everything, but not at one moment."""
        free(self._server, self._root)

    def commit(self, changes: Changes) -> str:
        if not self._checked:
            self.check()
        progress = changes.progress or Progress()
        now = changes.now + self.now() - time.time()  # writers' clocks differ, so ids go by Redis's
        direct = None if changes.progress else Mark(now)  # such a write waits for no partition
        arguments = {
            "stamp": changes.stamp,
            "new_stamp": secrets.token_hex(8) if changes.created else changes.stamp,
            "now": round(now),
            "writer": changes.writer,
            "time": (sent := self.now()),
            "claim": str(sent + changes.claim) if changes.claim else None,
            "created": _encoded(changes.created),
            "format": format_for(changes.created),
            "based_on": changes.based_on and [(n, as_json(e)) for n, e in changes.based_on.items()],
            "most_models": MAX_MODELS,
            "models": [
                spelling.commit_arguments(
                    self._prefix(each.entry),
                    each,
                    changes.now,
                    progress.marks.get(each.entry.name, direct),
                    changes.limit(MAX_TOTAL),
                )
                for each in changes.increments
            ],
            "offsets": [
                (lane, "" if before is None else str(before), str(after))
                for lane, (before, after) in progress.offsets.items()
            ],
            "skips": [
                spelling.skips_arguments(self._prefix(entry), model_of(entry), skips)
                for entry, skips in progress.skips.values()
            ],
            "most_warnings": MAX_WARNINGS,
            "letters": list(map(as_json, progress.letters[-MAX_DEAD_LETTERS:])),
            "reasons": list(progress.reasons.items()),
            "most_letters": MAX_DEAD_LETTERS,
            "most_outcomes": changes.limit(MAX_CATEGORIES),
            "listed": LISTED,
        }
        hashes = ["meta", "models", "offsets", "dead-letters", "dead-letter-reasons"]
        try:
            return self._write("commit", hashes, arguments)
        except Removing:
            for each in changes.increments:
                with suppress(UnknownModel):
                    self.finish_removals(each.entry.name)
            raise

    def expire(self, entry: Entry, floor: int) -> None:
        cursor = "0"
        while cursor is not None:
            cursor = self._server.run("expire", [self._meta], *self._place(entry), floor, cursor)

    def totals_of(self, entry: Entry, keys: Sequence[str]) -> dict[str, int]:
        found = paged.values(self._server, self._prefix(entry) + "keys", keys)
        return {key: int(n) for key, n in zip(keys, found, strict=True) if n}

    def removal(self, entry: Entry) -> Removal:
        return Removal(self._server, self._root, self._prefix(entry), entry)

    def paused(self, stamp: str) -> AbstractContextManager[Callable[[], bool]]:
        return paused([self], stamp)

    def pause(self, op: Literal["begin", "end"], pause: str) -> None:
        self._server.run("pause", [self._meta], op, pause)

    def finish_removals(self, name: str) -> None:
        while True:
            stamp, entry = self._entries.get(name) or self._look_up(name)
            if self.removal(entry).finish(stamp):
                return
            self._entries.pop(name, None)

    def drop_quiet(self, entry: Entry, clock: float) -> int:
        return drop_quiet([self.removal(entry)], entry, clock, self.finish_removals)

    def memory(self, entries: Sequence[Entry], samples: int) -> list[int] | None:
        return memory(self._server, self._meta, self._prefix, entries, samples)

    def recall(self, entry: Entry, names: Sequence[str]) -> list[Seen | None]:
        new, old = (paged.values(self._server, held, names) for held in self._id_hashes(entry))
        found = (a or b for a, b in zip(new, old, strict=True))
        return [spelling.seen_of(value) if value else None for value in found]

    def ids(self, entry: Entry) -> Iterator[tuple[str, str, Seen]]:
        new, old = (paged.scan(self._server, name) for name in self._id_hashes(entry))
        for field, value in (old | new).items():
            yield *split_id_name(field), spelling.seen_of(value)

    def recall_units(self, entry: Entry, names: Sequence[str]) -> list[str | None]:
        return paged.values(self._server, self._prefix(entry) + "units", names)

    def units(self, entry: Entry) -> Iterator[tuple[str, str]]:
        return iter(paged.scan(self._server, self._prefix(entry) + "units", _COSTLY_PAGE).items())

    def journal(self, names: Sequence[str]) -> list[str | None]:
        return paged.values(self._server, self._root + "journal", names, _JOURNAL_PAGE)

    def amend_journal(self, name: str, before: str | None, texts: Mapping[str, str | None]) -> bool:
        changes = (part or "" for change in texts.items() for part in change)
        hashes = [self._root + "journal"]
        return bool(self._server.run("journal", hashes, name, before or "", *changes))

    def take_journal(self, other: "RedisStore") -> None:
        for name, text in paged.texts(other._server, other._root + "journal").items():
            self._server.call("HSET", self._root + "journal", name, text)

    def offsets(self) -> dict[str, int]:
        return paged.counts(self._server, self._root + "offsets")

    def floors(self) -> dict[str, int]:
        return msgspec.json.decode(self.meta("floors") or "{}", type=dict[str, int])

    def set_floors(self, stamp: str, offsets: Mapping[str, int]) -> None:
        self.swap([], stamp, secrets.token_hex(8), meta={"floors": as_json(offsets)})

    def meta(self, field: str) -> str | None:
        return paged.values(self._server, self._meta, [field])[0]

    def set_meta(self, field: str, text: str) -> None:
        self._server.call("HSET", self._meta, field, text)

    def forget_offsets(self, names: Sequence[str]) -> None:
        if names:
            self._server.call("HDEL", self._root + "offsets", *names)

    def dead_letters(self, limit: int) -> list[DeadLetter]:
        last = int(self._server.call("HGET", self._meta, "dead_letters") or 0)
        numbers = [str(n) for n in range(last, max(last - limit, 0), -1)]
        found = paged.values(self._server, self._root + "dead-letters", numbers, _COSTLY_PAGE)
        return [msgspec.json.decode(text, type=DeadLetter) for text in found if text]

    def dead_letter_totals(self) -> dict[str, int]:
        return paged.counts(self._server, self._root + "dead-letter-reasons")

    def skips(self, entry: Entry) -> Skips:
        names = (self._prefix(entry) + name for name in ("skipped", "warnings"))
        return spelling.skips_of(model_of(entry), *(paged.counts(self._server, n) for n in names))

    def reports(self) -> dict[str, str]:
        return paged.texts(self._server, self._root + "workers")

    def note_counted(self, stamp: str, marks: Sequence[tuple[Entry | None, Mark]]) -> None:
        readers = [
            (self._prefix(entry) + "state" if entry else self._meta, str(m.time), [*m.ends.items()])
            for entry, m in marks
        ]
        arguments = msgspec.msgpack.encode({"stamp": stamp, "readers": readers})
        self._server.run("counted_to", [self._meta, self._root + "offsets"], arguments)

    def set_counted_to(self, entries: Sequence[Entry], time: float) -> None:
        """Of the topics that these models map, even if it is earlier."""
        for entry in entries:
            self._server.call("HSET", self._prefix(entry) + "state", "counted_to", str(time))

    def report(self, worker: str, text: str | None) -> None:
        if text is None:
            self._server.call("HDEL", self._root + "workers", worker)
        else:
            self._server.run("report", [self._root + "workers"], worker, text)

    def _id_hashes(self, entry: Entry) -> tuple[str, str]:
        return self._prefix(entry) + "ids", self._prefix(entry) + "ids:old"

    def _write(self, script: str, hashes: list[str], arguments: dict[str, Any]) -> str:
        if not self._checked:
            self.check()
        packed = msgspec.msgpack.encode(arguments)
        keys = [self._root + name for name in hashes]
        verdict = self._server.run(script, keys, packed, patience=len(packed) / 500_000)
        if verdict != "ok":
            raise _REFUSALS[verdict]
        return str(arguments["new_stamp"])


def _encoded(entries: Sequence[Entry]) -> list[tuple[str, str]]:
    return [(entry.name, as_json(entry)) for entry in entries]
