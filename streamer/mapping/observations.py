"""Our own format needs no mapping, but its columns are checked in the same way."""

from collections.abc import Callable, Sequence
from datetime import UTC
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from streamer.core.amounts import amount_of
from streamer.core.keys import key_of
from streamer.core.observations import KindName, Observation, check_model_name, event_time, text
from streamer.core.outcomes import Outcome
from streamer.counting.amounts import Amounts
from streamer.counting.coded import Coded, coded
from streamer.counting.events import Events, groups, objects
from streamer.errors import BadObservation
from streamer.formats.json_observations import Observations
from streamer.kinds import KINDS
from streamer.mapping.amounts import quick_amounts
from streamer.mapping.chunks import Chunk
from streamer.mapping.columns import Conversion, Converted, Excluded, Sieve, plain_text
from streamer.mapping.times import quick_seconds

_SAID = "model", "success", "category", "successes", "trials", "occurrences", "variant", "metric"
_said = attrgetter(*_SAID)


class _Meaning(NamedTuple):
    whose: tuple[str, KindName]
    outcome: Outcome
    has_amount: bool


def chunk_of(rows: Observations) -> Chunk:
    given, sieve = rows.observations, Sieve(len(rows.observations))
    meanings = sieve.sift(_meanings(given))
    keys, has_named_keys = _keys_of(given, sieve)
    amounts = _amounts_of(given, meanings, sieve)
    ids = _unless_unused(_ids, [o.id for o in given], sieve)
    times = _unless_unused(_times, [o.time for o in given], sieve)

    kept = np.flatnonzero(sieve.kept)
    meanings = meanings[kept].compact()
    outcomes = Coded([meaning.outcome for meaning in meanings.values], meanings.codes)
    columns: list[Any] = [kept, keys[kept], outcomes]
    columns += [None if column is None else column[kept] for column in (times, ids, amounts)]
    columns.append(has_named_keys)
    whose = coded((meaning.whose for meaning in meanings.values), len(meanings.values))
    events = [Events(*each, *columns) for each in whose.values]
    if len(events) > 1:
        events = [events[code].only(at) for code, at in groups(whose.codes[meanings.codes])]
    events = [
        each if KINDS[each.kind].keeps_histograms else replace(each, amounts=None)
        for each in events
    ]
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
    if None in said[1] and None in said[2]:  # so some may be of the other kinds
        said += [
            [o.amount is None for o in given],
            [o.occurrences for o in given],
            [None if o.histogram is None else id(o) for o in given],
            [o.variant for o in given],
            [o.metric for o in given],
            [repr(o.segments) if o.segments else None for o in given],
        ]
    varying = [column for column in said if not _is_constant(column)] or said[:1]
    sayings = coded(varying[0] if len(varying) == 1 else zip(*varying, strict=True), len(given))
    rows = np.empty(len(sayings.values), np.intp)
    rows[sayings.codes] = np.arange(len(given))
    examples = map(given.__getitem__, rows.tolist())
    distinct = [
        (*_said(o), None if o.amount is None else 0)
        if o.counts is None and not o.histogram and not o.segments
        else o
        for o in examples
    ]
    return _meaning_of.of_coded(Coded(distinct, sayings.codes))


def _keys_of(given: Sequence[Observation], sieve: Sieve) -> tuple[Any, bool]:
    """And whether any is an object."""
    keys: list[Any] = [o.key for o in given]
    try:
        return sieve.sift(_keys(keys)), False
    except TypeError:  # a dict has no hash
        return sieve.sift(_keys([tuple(k.items()) if type(k) is dict else k for k in keys])), True


def _amounts_of(given: Sequence[Observation], meanings: Coded[Any], sieve: Sieve) -> Amounts | None:
    is_amount = [type(each) is _Meaning and each.has_amount for each in meanings.values]
    if not any(is_amount):
        return None
    column = objects([o.amount for o in given], len(given))
    column[~np.array(is_amount)[meanings.codes]] = 0  # beside any other outcome it is ignored
    values = sieve.sift(_amounts(column.tolist()))
    has_histograms = np.isnan(values).any()
    return Amounts(
        values, objects([o.histogram for o in given], len(given)) if has_histograms else None
    )


def _is_constant(column: list[Any]) -> bool:
    return column[:9] == column[:1] * len(column[:9]) and column == column[:1] * len(column)


def _meaning(said: Observation | tuple[Any, ...]) -> _Meaning:
    o = (
        said
        if isinstance(said, Observation)
        else Observation(**dict(zip((*_SAID, "amount"), said, strict=True)))
    )
    check_model_name(o.model)
    kind = KINDS[o.kind]
    has_amount = kind.keeps_histograms and (o.amount is not None or o.histogram is not None)
    return _Meaning((o.model, o.kind), kind.outcome(o), has_amount)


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
_keys = Conversion(
    _checked(lambda key: key_of(dict(key) if type(key) is tuple else key)), object, plain_text
)
_amounts = Conversion(_checked(amount_of, np.nan), float, quick_amounts)
_ids = Conversion(_checked(partial(text, "id")), object, plain_text)
_times = Conversion(_checked(event_time, np.nan), float, partial(quick_seconds, zone=UTC))
