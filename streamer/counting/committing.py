"""Getting a tally into a store, through whatever other writers do meanwhile."""

import itertools
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from streamer.core.models import MAX_CATEGORIES, MAX_MODELS, MAX_TOTAL, Catalog, Entry, Model
from streamer.counting import units
from streamer.counting.expiry import free_expired
from streamer.counting.room import Room
from streamer.counting.tally import Tally
from streamer.errors import BadRequest, Conflict, StreamerError, UnknownModel
from streamer.experiments.units import FREED
from streamer.store.changes import Changes, Increments, Progress
from streamer.store.protocol import Claimed, IdsChanged, OverLimit, Stale, Store

_MOST_TRIES = 8
_MOST_COMMITS = 100
_LONGEST_CLAIM, _CLAIMED_PAUSE = 10.0, 0.1  # seconds


def count(store: Store, tally: Tally, progress: Progress | None = None) -> Catalog:
    """Commit `tally` and return the catalog after it. Raises Stale, Fenced or OverLimit."""
    # A worker has nobody to give up to, and its commit stands on the whole catalog.
    commit = store.commit if progress else partial(_commit_past_others, store)
    writer = secrets.token_hex(8)
    for losses in itertools.count() if progress else range(_MOST_COMMITS):
        started = time.monotonic()
        increments = tally.increments(store.recall, store.recall_units)
        created = list(tally.created.values())
        changes = Changes(tally.catalog.stamp, tally.now, created, increments, progress)
        claim = min(losses + 4 * (time.monotonic() - started), _LONGEST_CLAIM) if losses else 0
        try:
            stamp = _in_turn(commit, replace(changes, writer=writer, claim=claim))
        except IdsChanged:
            continue
        # The counts are in, whatever happens now; the next commit frees what this one cannot.
        with suppress(StreamerError):
            for each in increments:
                if each.steps:
                    free_expired(store, each.entry.name, tally.now)
        return Catalog(stamp, tally.catalog.entries | tally.created) if created else tally.catalog
    raise Conflict("nothing was counted: other writers kept getting to the same ids or units first")


def count_directly(store: Store, tally: Tally, fill: Callable[[Tally], None]) -> Tally:
    """Commit `tally` and return it. If one of its own models has changed, `fill` makes another.

    So it does if a model is out of room, and that tally refuses just what does not fit.
    """
    is_limited = False
    for attempt in range(_MOST_TRIES):
        try:
            if attempt:
                catalog = store.catalog()
                tally = Tally(catalog, time.time(), rooms(store, catalog) if is_limited else None)
                fill(tally)
            count(store, tally)
            return tally
        except (Stale, OverLimit) as refusal:
            is_limited = is_limited or isinstance(refusal, OverLimit)
    raise Conflict("nothing was counted: the definitions of its models kept changing")


def free_units(store: Store, name: str) -> None:
    """Drop the units of an experiment that has ended. Its results stay, and never change again."""
    while True:
        catalog, now = store.catalog(), time.time()
        if name not in catalog.models:
            raise catalog.unknown(name)
        entry, experiment = catalog.entries[name], catalog.models[name].experiment
        if not experiment:
            raise BadRequest(f'"{name}" is not an experiment, so it has no units')
        if now < experiment.period[1]:
            why = f"runs until {experiment.end}" if experiment.end else "has no end"
            raise Conflict(f'"{name}" {why}, and needs its units until it has ended')
        if any(store.recall_units(entry, [FREED])):
            return
        units.free(increments := Increments(entry))
        with suppress(Stale, IdsChanged):
            _in_turn(store.commit, Changes(catalog.stamp, now, [], [increments]))


def rooms(store: Store, catalog: Catalog) -> Callable[[str], Room]:
    """Each model's room, which is read when it is first needed."""
    return cache(partial(_room, store, catalog))


def _in_turn(commit: Callable[[Changes], str], changes: Changes) -> str:
    while True:
        with suppress(Claimed):
            return commit(changes)
        time.sleep(_CLAIMED_PAUSE)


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
