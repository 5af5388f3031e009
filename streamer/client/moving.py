"""Copying a namespace, with its offsets, into another Redis and any number of shards."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice
from typing import cast

import numpy as np

from streamer.core.models import Catalog
from streamer.core.observations import Observation
from streamer.counting.committing import count
from streamer.counting.events import Seconds
from streamer.counting.room import Room
from streamer.counting.tally import Tally
from streamer.errors import Conflict
from streamer.files.export_writer import observations_of
from streamer.mapping.observations import chunk_of_list
from streamer.queries.operations import live_workers
from streamer.store import lanes
from streamer.store.changes import MAX_DEAD_LETTERS, Progress
from streamer.store.protocol import WorkerStore
from streamer.store.redis.store import RedisStore
from streamer.store.removals import finish_forgetting

_A_COMMIT = 20_000
"""Observations, each of which is a key's counts in one step, an id, or an event of a unit."""


def move(old: WorkerStore, new: WorkerStore, moved: Callable[[str, int], None]) -> None:
    """`old` is only read, once its removals are done. `moved` is told each model's observations.

    The offsets come last. Until then, `new` is marked, so that nobody uses a part of the copy.
    """
    if live_workers(old):
        raise Conflict(f"workers are counting into {old.address}; stop them first")
    finish_forgetting(old, old.catalog().entries.values())
    before = catalog, offsets, sizes = _state(old)
    if not catalog.stamp:
        raise Conflict(f"{old.address} has nothing in this namespace")
    if offsets is None:
        raise Conflict(f"a shard in {old.address} is behind the others; let a worker catch it up")
    first = _emptied(new)
    new.set_floors(new.catalog().stamp, offsets)
    new.put(list(catalog.entries.values()), new.catalog().stamp)
    for name, size in sizes.items():
        _copy(old, new, name)
        moved(name, size)
    if _state(old) != before:
        raise Conflict(f"{old.address} changed meanwhile; stop all that writes, and move again")
    for name, size in _state(new)[2].items():
        if size != sizes[name]:
            raise Conflict(f'the copy of "{name}" has {size:,} observations, not {sizes[name]:,}')
    first.take_journal(_shards(old)[0])
    count(new, _tally(new), _progress(old, catalog, offsets, len(new.shards)))
    first.set_meta("moving", "")


def _state(store: WorkerStore) -> tuple[Catalog, dict[str, int] | None, dict[str, int]]:
    """Its catalog, its offsets if all shards have the same, and its models' observations."""
    catalog = store.catalog()
    readers = {"", *(lanes.mapped("", entry) for entry in catalog.entries.values())}
    offsets = lanes.level((shard.offsets() for shard in store.shards), readers)
    return catalog, offsets, {n: store.read(n).observations for n in sorted(catalog.models)}


def _emptied(new: WorkerStore) -> RedisStore:
    """Its first shard, which notes that the move is not finished."""
    first, *others = shards = _shards(new)
    first.is_moving_in = True
    if (made_with := first.meta("shards") or "1") != str(len(shards)) and first.meta("stamp"):
        raise Conflict(
            f"{new.address} has this namespace already, with STREAMER_SHARDS={made_with}, and a "
            "move needs an empty one"
        )
    new.check()
    if any(shard.stamp() for shard in shards) and not first.meta("moving"):
        raise Conflict(f"{new.address} has this namespace already, and a move needs an empty one")
    for shard in *others, first:
        shard.clear()
    first.set_meta("moving", "1")
    return first


def _progress(old: WorkerStore, catalog: Catalog, offsets: dict[str, int], shards: int) -> Progress:
    mapping = (entry for entry in catalog.entries.values() if entry.model and entry.model.topics)
    return Progress(
        {
            lanes.on_shard(lane, n): (None, at)
            for lane, at in offsets.items()
            for n in range(shards)
        },
        old.dead_letters(MAX_DEAD_LETTERS)[::-1],
        old.dead_letter_totals(),
        skips={entry.name: (entry, old.skips(entry)) for entry in mapping},
    )


def _copy(old: WorkerStore, new: WorkerStore, name: str) -> None:
    """Every id keeps its time, since the records that wait in Kafka may repeat even an old one."""
    reading, now = old.read(name), time.time()
    ids = {(key, id_): seen for key, id_, seen in old.ids(reading.entry)}

    def arrivals(some: Sequence[Observation]) -> Seconds:
        held = ((str(o.key), f"{o.metric}:{o.id}" if o.metric else str(o.id)) for o in some)
        return np.array([seen.arrived if seen else now for seen in map(ids.get, held)], float)

    observations = observations_of(old, reading, ((*name, seen) for name, seen in ids.items()), now)
    while some := list(islice(observations, _A_COMMIT)):
        tally = _tally(new)
        for fault in chunk_of_list(some).added_to(tally, cache(partial(arrivals, some))).faults:
            raise fault.error
        for share in tally.shares:
            share.ages.clear()  # an id's time does not say when its key last had an event
        count(new, tally, Progress())


def _tally(new: WorkerStore) -> Tally:
    """What the old store held is within the limits, so each model has all the room there is."""
    return Tally(new.catalog(), time.time(), lambda _: Room(), len(new.shards))


def _shards(store: WorkerStore) -> Sequence[RedisStore]:
    return cast("Sequence[RedisStore]", store.shards)
