"""Getting a tally into a store, through whatever other writers do meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from streamer.changes import Changes, Progress, by_outcome
from streamer.errors import StreamerError, UnknownModel
from streamer.models import MAX_CATEGORIES, MAX_TOTAL, Catalog
from streamer.store.protocol import IdsChanged, OverLimit, Stale, Store
from streamer.tally import Room, Tally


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
    while True:
        increments = tally.increments(store.recall)
        created = list(tally.created.values())
        try:
            stamp = store.commit(
                Changes(tally.catalog.stamp, tally.now, created, increments, progress)
            )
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


def free_expired(store: Store, name: str, now: float) -> None:
    reading = store.read(name)
    horizon = reading.horizon(now)
    if horizon is not None and reading.oldest is not None and reading.oldest < horizon:
        store.expire(reading.entry, horizon)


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
