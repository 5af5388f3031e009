"""The shards as one store. What belongs to no key, such as dead letters, is in the first."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import chain

from streamer.core.json_text import as_json
from streamer.core.models import Catalog, Entry
from streamer.errors import Conflict
from streamer.store import lanes
from streamer.store.changes import DeadLetter, Mark, Seen, Skips
from streamer.store.protocol import Reading, Stale
from streamer.store.redis.pausing import paused
from streamer.store.redis.removal import drop_quiet
from streamer.store.redis.store import RedisStore
from streamer.store.shards import floors
from streamer.store.shards.catalog import Change, agreed, change
from streamer.store.shards.sums import Sums

_LEVEL_PATIENCE, _LEVEL_PAUSE = 10.0, 0.02  # seconds


class _Uneven(Exception):
    pass


class ShardedStore(Sums):
    """The WorkerStore protocol. Its lanes are those of all shards, as `lanes.on_shard` has them."""

    def __init__(self, shards: Sequence[RedisStore], address: str, allow_behind: bool) -> None:
        super().__init__(shards, allow_behind)
        self.address = address
        self._first = shards[0]

    def check(self) -> None:
        self._each(RedisStore.check)

    def now(self) -> float:
        return self._first.now()

    def catalog(self) -> Catalog:
        return agreed(self.shards)

    def put(
        self,
        entries: Sequence[Entry],
        stamp: str,
        unchanged: Sequence[Reading] = (),
        offsets: Mapping[str, int] | None = None,
        is_restored: bool = False,
        moved_lanes: Sequence[tuple[str, str]] = (),
    ) -> str:
        if (catalog := self._first.catalog()).stamp != stamp:
            raise Stale
        readers = floors.rerouted(catalog, entries)

        def plan() -> list[Change]:
            if offsets is not None and offsets != self.offsets():
                raise Stale
            if any(r.extent != self.read(r.entry.name).extent for r in unchanged):
                raise Stale
            meta = self._with_floors(readers, is_restored) if readers else {}
            old, new = ([move[end] for move in moved_lanes] for end in (0, 1))
            return [
                Change(entries, meta, list(zip(*moves, strict=True)))
                for moves in zip(self._by_shard(old), self._by_shard(new), strict=True)
            ]

        deadline = time.monotonic() + _LEVEL_PATIENCE
        while True:
            with suppress(_Uneven):
                if readers:  # look first: a change refuses the commits that would level the shards
                    self._with_floors(readers, is_restored)
                return change(self.shards, [stamp] * len(self.shards), plan)
            if time.monotonic() > deadline:
                raise Conflict(
                    "a shard is behind the others, and until a worker has caught it up, the fields "
                    "that make a model's keys and ids cannot change. If no worker runs, start one "
                    "without this change"
                )
            time.sleep(_LEVEL_PAUSE)
            if (now := self.catalog()).entries != catalog.entries:
                raise Stale
            stamp = now.stamp

    def floors(self) -> dict[str, int]:
        return {
            lanes.on_shard(lane, number): at
            for lane, at in self._floors().items()
            for number in range(len(self.shards))
        }

    def set_floors(self, stamp: str, offsets: Mapping[str, int]) -> None:
        changes = [Change(meta={"floors": as_json(offsets)})] * len(self.shards)
        change(self.shards, [stamp] * len(self.shards), lambda: changes)

    def paused(self, stamp: str) -> AbstractContextManager[Callable[[], bool]]:
        return paused(self.shards, stamp)

    def finish_removals(self, name: str) -> None:
        self._each(lambda shard: shard.finish_removals(name))

    def drop_quiet(self, entry: Entry, clock: float) -> int:
        removals = [shard.removal(entry) for shard in self.shards]
        return drop_quiet(removals, entry, clock, self.finish_removals)

    def memory(self, entries: Sequence[Entry], samples: int) -> list[int] | None:
        sizes = self._each(lambda shard: shard.memory(entries, samples))
        found = [each for each in sizes if each is not None]
        return list(map(sum, zip(*found, strict=True))) if len(found) == len(self.shards) else None

    def ids(self, entry: Entry) -> Iterator[tuple[str, str, Seen]]:
        return chain.from_iterable(shard.ids(entry) for shard in self.shards)

    def units(self, entry: Entry) -> Iterator[tuple[str, str]]:
        return chain.from_iterable(shard.units(entry) for shard in self.shards)

    def journal(self, names: Sequence[str]) -> list[str | None]:
        return self._first.journal(names)

    def amend_journal(self, name: str, before: str | None, texts: Mapping[str, str | None]) -> bool:
        return self._first.amend_journal(name, before, texts)

    def offsets(self) -> dict[str, int]:
        found = enumerate(self._each(RedisStore.offsets))
        return {lanes.on_shard(lane, n): at for n, each in found for lane, at in each.items()}

    def forget_offsets(self, names: Sequence[str]) -> None:
        for shard, own in zip(self.shards, self._by_shard(names), strict=True):
            shard.forget_offsets(own)

    def dead_letters(self, limit: int) -> list[DeadLetter]:
        return self._first.dead_letters(limit)

    def dead_letter_totals(self) -> dict[str, int]:
        return self._first.dead_letter_totals()

    def skips(self, entry: Entry) -> Skips:
        return self._first.skips(entry)

    def reports(self) -> dict[str, str]:
        return self._first.reports()

    def report(self, worker: str, text: str | None) -> None:
        self._first.report(worker, text)

    def note_counted(self, stamp: str, marks: Sequence[tuple[Entry | None, Mark]]) -> None:
        def note(shard: RedisStore) -> None:
            number = self.shards.index(shard)
            shard.note_counted(stamp, [(entry, mark.of_shard(number)) for entry, mark in marks])

        self._each(note)

    def close(self) -> None:
        self._first.close()  # they share their connections

    def _by_shard(self, names: Sequence[str]) -> list[list[str]]:
        every = dict.fromkeys(names)
        return [list(lanes.of_shard(every, number)) for number in range(len(self.shards))]

    def _floors(self) -> dict[str, int]:
        return lanes.highest(self._each(RedisStore.floors))

    def _with_floors(self, readers: set[str], may_be_uneven: bool) -> dict[str, str]:
        """If they are uneven, the shards that are behind end up below their floors."""
        found = self._each(RedisStore.offsets)
        if not may_be_uneven and lanes.level(found, readers) is None:
            raise _Uneven
        reached = [lanes.of_readers(each, readers) for each in found]
        return {"floors": as_json(lanes.highest([self._floors(), *reached]))}
