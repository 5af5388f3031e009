"""Our own format needs no mapping, but its columns are checked in the same way."""

from collections.abc import Callable, Sequence
from datetime import UTC
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from streamer.core.observations import KindName, Observation, check_model_name, event_time, text
from streamer.core.outcomes import Outcome
from streamer.counting.coded import Coded, coded
from streamer.counting.events import Events, groups
from streamer.errors import BadObservation
from streamer.formats.json_observations import Observations
from streamer.kinds import KINDS
from streamer.mapping.chunks import Chunk
from streamer.mapping.columns import Conversion, Converted, Excluded, Sieve, plain_text
from streamer.mapping.times import quick_seconds

_SAID = "model", "success", "category", "successes", "trials"
_said = attrgetter(*_SAID)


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
    meanings = meanings[kept].compact()
    outcomes = Coded([meaning.outcome for meaning in meanings.values], meanings.codes)
    columns: list[Any] = [kept, keys[kept], outcomes]
    columns += [None if column is None else column[kept] for column in (times, ids)]
    whose = coded((meaning.whose for meaning in meanings.values), len(meanings.values))
    events = [Events(*each, *columns) for each in whose.values]
    if len(events) > 1:
        events = [events[code].only(at) for code, at in groups(whose.codes[meanings.codes])]
    faults = rows.faults + [rows.fault(row, error) for row, error in sieve.bad.items()]
    return Chunk(events=events, faults=faults, fault=rows.fault, given=given)


def chunk_of_list(observations: Sequence[Observation], first: int = 1) -> Chunk:
    """For those that a program holds, whose places are their numbers."""
    places = range(first, first + len(observations))
    return chunk_of(Observations(observations=observations, places=places))


def _meanings(given: Sequence[Observation]) -> Converted:
    """Few differ in what they say of model and outcome, so each such saying is checked once."""
    said: list[list[Any]] = [
        [o.model for o in given],
        [o.success for o in given],
        [o.category for o in given],
        [o.successes for o in given],
        [o.trials for o in given],
        [None if o.counts is None else id(o) for o in given],  # a dict has no hash
    ]
    varying = [column for column in said if not _is_constant(column)] or said[:1]
    sayings = coded(varying[0] if len(varying) == 1 else zip(*varying, strict=True), len(given))
    rows = np.empty(len(sayings.values), np.intp)
    rows[sayings.codes] = np.arange(len(given))
    examples = map(given.__getitem__, rows.tolist())
    distinct = [_said(o) if o.counts is None else o for o in examples]
    return _meaning_of.of_coded(Coded(distinct, sayings.codes))


def _is_constant(column: list[Any]) -> bool:
    return column[:9] == column[:1] * len(column[:9]) and column == column[:1] * len(column)


def _meaning(said: Observation | tuple[Any, ...]) -> _Meaning:
    o = (
        said
        if isinstance(said, Observation)
        else Observation(**dict(zip(_SAID, said, strict=True)))
    )
    check_model_name(o.model)
    return _Meaning((o.model, o.kind), KINDS[o.kind].outcome(o))


def _unless_unused(conversion: Conversion, column: list[Any], sieve: Sieve) -> Any:
    return None if column == [None] * len(column) else sieve.sift(conversion(column))


def _checked(convert: Callable[[Any], object], nothing: object = None) -> Callable[[Any], object]:
    def checked(value: Any) -> object:
        try:
            return nothing if value is None else convert(value)
        except BadObservation as error:
            return Excluded(str(error), error.reason)

    return checked


_meaning_of = Conversion(_checked(_meaning))
_keys = Conversion(_checked(partial(text, "key")), object, plain_text)
_ids = Conversion(_checked(partial(text, "id")), object, plain_text)
_times = Conversion(_checked(event_time, np.nan), float, partial(quick_seconds, zone=UTC))
