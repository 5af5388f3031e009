"""Our own format needs no mapping, but its columns are checked in the same way."""

from collections.abc import Callable, Sequence
from datetime import UTC
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from streamer.core.observations import KindName, Observation, check_model_name, event_time, text
from streamer.core.outcomes import Outcome
from streamer.counting.events import Events, groups, objects
from streamer.errors import BadObservation
from streamer.formats.json_observations import Observations
from streamer.kinds import KINDS
from streamer.mapping.chunks import Chunk
from streamer.mapping.columns import Conversion, Converted, Excluded, Sieve, plain_text
from streamer.mapping.times import quick_seconds

_SAID = "model", "success", "category", "successes", "trials"


class _Meaning(NamedTuple):
    whose: tuple[str, KindName]
    outcome: Outcome


def chunk_of(rows: Observations) -> Chunk:
    given, sieve = rows.observations, Sieve(len(rows.observations))
    meanings = sieve.sift(_meanings(given))
    keys = sieve.sift(_keys([o.key for o in given]))
    ids = _unless_unused(_ids, [o.id for o in given], sieve)
    times = _unless_unused(_times, [o.time for o in given], sieve)

    kept = np.flatnonzero(sieve.kept)
    whose, outcomes = zip(*meanings[kept].tolist(), strict=True) if len(kept) else ((), ())
    columns: list[Any] = [kept, keys[kept], objects(outcomes, len(kept))]
    columns += [None if column is None else column[kept] for column in (times, ids)]
    numbers = {each: number for number, each in enumerate(dict.fromkeys(whose))}
    events = [Events(*each, *columns) for each in numbers]
    if len(events) > 1:
        labels = np.fromiter(map(numbers.__getitem__, whose), np.intp, len(kept))
        events = [events[number].only(at) for number, at in groups(labels)]
    faults = rows.faults + [rows.fault(row, error) for row, error in sieve.bad.items()]
    return Chunk(events=events, faults=faults, fault=rows.fault, given=given)


def chunk_of_list(observations: Sequence[Observation], first: int = 1) -> Chunk:
    """For those that a program holds, whose places are their numbers."""
    places = range(first, first + len(observations))
    return chunk_of(Observations(observations=observations, places=places))


def _meanings(observations: Sequence[Observation]) -> Converted:
    """Few differ in what they say of model and outcome, so each such saying is checked once."""
    said: list[Any] = list(map(attrgetter(*_SAID), observations))
    tables = [o.counts for o in observations]
    if tables.count(None) < len(tables):  # an observation has no hash, so these are checked apart
        said = [s if o.counts is None else o for s, o in zip(said, observations, strict=True)]
    return _meaning_of(said)


def _meaning(said: Observation | tuple[Any, ...]) -> _Meaning:
    o = (
        said
        if isinstance(said, Observation)
        else Observation(**dict(zip(_SAID, said, strict=True)))
    )
    check_model_name(o.model)
    return _Meaning((o.model, o.kind), KINDS[o.kind].outcome(o))


def _unless_unused(conversion: Conversion, column: list[Any], sieve: Sieve) -> Any:
    return None if column.count(None) == len(column) else sieve.sift(conversion(column))


def _checked(convert: Callable[[Any], object], nothing: object = None) -> Callable[[Any], object]:
    def checked(value: Any) -> object:
        try:
            return nothing if value is None else convert(value)
        except BadObservation as error:
            return Excluded(str(error), error.reason)

    return checked


_meaning_of = Conversion(_checked(_meaning))
_keys = Conversion(_checked(partial(text, "key")), plain_text)
_ids = Conversion(_checked(partial(text, "id")), plain_text)
_times = Conversion(_checked(event_time, np.nan), partial(quick_seconds, zone=UTC), float)
