"""Getting a tally into a store, through whatever other writers do meanwhile."""

import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from streamer.core.models import MAX_CATEGORIES, MAX_MODELS, MAX_TOTAL, Catalog, Entry, Model
from streamer.counting.tally import Room, Tally
from streamer.errors import Conflict, StreamerError, UnknownModel
from streamer.store.changes import Changes, Progress, by_outcome
from streamer.store.protocol import IdsChanged, OverLimit, Stale, Store

_MOST_TRIES = 8
_MOST_COMMITS = 100


def count(
    store: Store,
    tally: Tally,
    progress: Progress | None,
    again: Callable[[Tally], Progress | None],
) -> Catalog:
    """Commit `tally` and return the catalog after it. Raises Stale or Fenced as the store does.

    If a model is out of room, `again` fills another tally, which knows how much room there is and
    refuses just the observations that do not fit.
    """
    # A worker has nobody to give up to, and its commit stands on the whole catalog.
    commit = store.commit if progress else partial(_commit_past_others, store)
    for _ in itertools.count() if progress else range(_MOST_COMMITS):
        increments = tally.increments(store.recall)
        created = list(tally.created.values())
        try:
            stamp = commit(Changes(tally.catalog.stamp, tally.now, created, increments, progress))
        except IdsChanged:
            continue
        except OverLimit:
            # The next tally may reach other models and categories, so it looks up what it meets.
            room = cache(partial(_room, store, tally.catalog))
            for each in increments:
                room(each.entry.name).look_up(by_outcome(each.lifetime))
            tally = Tally(tally.catalog, tally.now, room)
            progress = again(tally)
            continue
        # The counts are in, whatever happens now; the next commit frees what this one cannot.
        with suppress(StreamerError):
            for each in increments:
                if each.steps:
                    free_expired(store, each.entry.name, tally.now)
        return Catalog(stamp, tally.catalog.entries | tally.created) if created else tally.catalog
    raise Conflict("nothing was counted: other writers kept getting to the same ids first")


def count_directly(store: Store, tally: Tally, fill: Callable[[Tally], None]) -> None:
    """Commit `tally`. If one of its own models has changed, `fill` makes another."""
    for attempt in range(_MOST_TRIES):
        if attempt:
            tally = Tally(store.catalog(), time.time())
            fill(tally)
        with suppress(Stale):
            count(store, tally, None, fill)
            return
    raise Conflict("nothing was counted: the definitions of its models kept changing")


def free_expired(store: Store, name: str, now: float) -> None:
    reading = store.read(name)
    horizon = reading.horizon(now)
    if horizon is not None and reading.oldest is not None and reading.oldest < horizon:
        store.expire(reading.entry, horizon)


def _commit_past_others(store: Store, changes: Changes) -> str:
    for _ in range(_MOST_TRIES):
        with suppress(Stale):
            return store.commit(changes)
        changes = _rebased(changes, store.catalog())
    raise Stale


def _rebased(changes: Changes, catalog: Catalog) -> Changes:
    """The same changes on a newer catalog. Raises Stale if it would have tallied them otherwise."""
    new = {entry.name for entry in changes.created}
    based_on, created = {}, []
    for each in changes.increments:
        name = each.entry.name
        found = based_on[name] = catalog.entries.get(name)
        entry = found or Entry(name, None, 0)
        if entry.generation != each.entry.generation:
            raise Stale
        if not entry.model and name in new and entry.revision < each.entry.revision:
            created.append(each.entry)
        elif not entry.model or _terms(entry.model) != _terms(each.model):
            raise Stale
    if len(catalog.models) + len(created) > MAX_MODELS:
        raise Stale
    return replace(changes, stamp=catalog.stamp, created=created, based_on=based_on)


def _terms(model: Model) -> Model:
    """Without what has no bearing on a direct write."""
    return replace(model, prior=1.0, source=None)


def _room(store: Store, catalog: Catalog, name: str) -> Room:
    entry = catalog.entries.get(name)
    if not entry or not entry.model:
        return Room()
    try:
        reading = store.read(name)
    except UnknownModel:
        raise Stale from None
    held = partial(store.outcomes, entry)
    return Room(MAX_TOTAL - reading.observations, MAX_CATEGORIES - reading.outcome_count, held)
