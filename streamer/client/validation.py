"""Checking the arguments of `observe` while the caller is still there to be told."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from time import time as now
from typing import Any

from streamer.core.amounts import amount_of
from streamer.core.keys import key_of
from streamer.core.models import Catalog
from streamer.core.observations import (
    MAX_AHEAD,
    Observation,
    ahead,
    check_model_name,
    convert,
    event_time,
    text,
)
from streamer.core.outcomes import counts_of
from streamer.errors import BadObservation, Unavailable
from streamer.kinds import KINDS

_ANY_SCALE = 10**6
"""An amount up to this fits at any resolution."""


class Validator:
    """Makes valid observations. A flip or roll that it has seen before costs one look-up."""

    def __init__(self, read_catalog: Callable[[], Catalog]) -> None:
        self._read_catalog = read_catalog
        self._catalog: Catalog | None = None
        self._single = lru_cache(100_000, typed=True)(self._checked_single)

    def observation(
        self,
        model: Any,
        key: Any,
        success: Any,
        category: Any,
        successes: Any,
        trials: Any,
        counts: Any,
        time: Any,
        id_: Any,
        amount: Any,
    ) -> Observation:
        fields = model, key, success, category, successes, trials, counts, time, id_
        is_small = amount is None or (type(amount) in (float, int) and abs(amount) <= _ANY_SCALE)
        if successes is trials is counts is None and is_small:
            try:
                o = self._single(model, key, success, category, amount is not None)
            except TypeError:  # not hashable: a key by dimension, or else not valid
                return self.checked(*fields, amount)
            if time is None and id_ is None and amount is None:
                return o
            is_time = type(time) in (float, int) or (type(time) is datetime and time.tzinfo)
            if (time is None or is_time) and (id_ is None or type(id_) in (str, int)):
                o = Observation(
                    o.model, o.key, o.success, o.category, time=time, id=id_, amount=amount
                )
                _check_time_and_id(o)
                return o
        return self.checked(*fields, amount)

    def forget(self) -> None:
        """The definitions have changed."""
        self._catalog = None
        self._single.cache_clear()

    def _checked_single(
        self, model: object, key: object, success: object, category: object, has_amount: bool
    ) -> Observation:
        return self.checked(model, key, success, category, *[None] * 5, 0 if has_amount else None)

    def checked(self, *fields: object) -> Observation:
        """From the first fields of an Observation, in their order."""
        o = convert(dict(zip(Observation.__struct_fields__, fields, strict=False)))
        check_model_name(o.model)
        key_of(o.key)
        _check_time_and_id(o)
        outcomes = counts_of(KINDS[o.kind].outcome(o))
        try:
            self._admit(o, outcomes)
        except BadObservation:
            self._catalog = None  # the definition may have changed since it was read
            self._admit(o, outcomes)
        return o

    def _admit(self, o: Observation, outcomes: dict[str, int]) -> None:
        catalog = self._catalog
        if catalog is None:
            catalog = Catalog()
            with suppress(Unavailable):  # whoever counts it will check it again
                catalog = self._read_catalog()
            self._catalog = catalog
        entry = catalog.entries.get(o.model)
        if model := entry and entry.model:
            model.admit(o.kind, outcomes)
            model.filed_key(key_of(o.key))
            if o.amount is not None and abs(amount := amount_of(o.amount)) > model.scale.limit:
                raise model.scale.too_large(model.name, amount)


def _check_time_and_id(o: Observation) -> None:
    if o.time is not None and event_time(o.time) > now() + MAX_AHEAD:
        raise ahead(o.time)
    if o.id is not None:
        text("id", o.id)
