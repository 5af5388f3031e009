"""One catalog, of which every shard has a copy under the same stamp.

A change first gives each shard a stamp of its own, which stops all commits. Then the first shard
takes the entries, which makes the change final, and then the others do. Whoever finds that the
stamps stay unequal, because a writer died or a shard went back in time, gives every shard the
newest entry of each name.
"""

import logging
import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from streamer.core.models import Catalog, Entry
from streamer.core.precedence import outranks
from streamer.errors import Unavailable
from streamer.store import lanes
from streamer.store.protocol import Stale
from streamer.store.redis.store import RedisStore
from streamer.store.removals import finish_forgetting
from streamer.store.shards.parallel import on_each

log = logging.getLogger(__name__)

LOST = -1.0
"""The `counted_to` of a shard that was found empty, and of its mapped models, until workers
have filled them again."""

_CHANGING = "changing:"
_LONGEST_CHANGE, _PAUSE = 3.0, 0.005  # seconds


class Change(NamedTuple):
    """What one shard is given."""

    entries: Sequence[Entry] = ()
    meta: Mapping[str, str] = {}
    moved_lanes: Sequence[tuple[str, str]] = ()


def agreed(shards: Sequence[RedisStore]) -> Catalog:
    """The catalog that all the shards have, once they do."""
    last, since = None, 0.0
    while True:
        stamps = on_each(RedisStore.stamp, shards)
        if len(set(stamps)) == 1 and (catalog := shards[0].catalog()).stamp == stamps[0]:
            return catalog
        is_changing = any(stamp.startswith(_CHANGING) for stamp in stamps)
        if stamps != last:
            last, since = stamps, time.monotonic()
        elif not is_changing or time.monotonic() - since > _LONGEST_CHANGE:
            with suppress(Stale):
                _mend(shards)
        time.sleep(_PAUSE)


def change(
    shards: Sequence[RedisStore], stamps: Sequence[str], plan: Callable[[], Sequence[Change]]
) -> str:
    """Return the new stamp. `plan` runs while no shard takes commits, and may raise to give up."""
    held: list[str] = []
    stamp = secrets.token_hex(8)
    try:
        for shard, old in zip(shards, stamps, strict=True):  # in order, so that one rival wins
            held.append(shard.swap([], old, _CHANGING + secrets.token_hex(8)))
        changes = plan()
    except Exception:
        # With all of them held, a new stamp makes workers pause, which lets a retry through.
        is_whole = len(held) == len(shards) and len(set(stamps)) == 1
        for shard, mine, old in zip(shards, held, stamps, strict=False):
            with suppress(Stale, Unavailable):
                shard.swap([], mine, stamp if is_whole else old)
        raise

    def give(number: int) -> None:
        entries, meta, moved_lanes = changes[number]
        shards[number].swap(entries, held[number], stamp, meta=meta, moved_lanes=moved_lanes)

    def follow(number: int) -> None:
        with suppress(Stale):  # another has taken us for dead, and finishes the change
            give(number)

    give(0)
    on_each(follow, range(1, len(shards)))
    on_each(RedisStore.empty_trash, shards)
    return stamp


def _mend(shards: Sequence[RedisStore]) -> None:
    catalogs = on_each(RedisStore.catalog, shards)
    if len({catalog.stamp for catalog in catalogs}) == 1:
        return
    newest: dict[str, Entry] = {}
    for catalog in catalogs:
        newest |= {n: e for n, e in catalog.entries.items() if outranks(e, newest.get(n))}
    newest, changes = Catalog("", newest).without_cleared().entries, []
    for shard, catalog in zip(shards, catalogs, strict=True):
        if newest and not catalog.stamp:
            log.warning("%s is empty, and has lost its counts", shard.address)
            shard.set_counted_to(_with_lanes(shards, newest.values()), LOST)
            shard.swap([], "", "", meta={"counted_to": str(LOST)})
        changes.append(Change([e for n, e in newest.items() if catalog.entries.get(n) != e]))
    change(shards, [catalog.stamp for catalog in catalogs], lambda: changes)
    for shard, given in zip(shards, changes, strict=True):
        finish_forgetting(shard, given.entries)


def _with_lanes(shards: Sequence[RedisStore], entries: Iterable[Entry]) -> list[Entry]:
    """Those that have read topics of their own, and so catch up apart from the rest."""
    readers = set(map(lanes.reader_of, lanes.highest(on_each(RedisStore.offsets, shards))))
    return [entry for entry in entries if lanes.mapped("", entry) in readers]
