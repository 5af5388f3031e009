"""Events to integer increments. Pure: the catalog and the clock are passed in."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from streamer.core.models import MAX_MODELS, Catalog, Entry, Model
from streamer.core.observations import MAX_AHEAD, ahead
from streamer.core.outcomes import counts_of
from streamer.core.times import LONG_AGO, format_time
from streamer.counting import units
from streamer.counting.cells import Cells, Steps
from streamer.counting.events import Events, Seconds
from streamer.counting.ids import Identified, Recall
from streamer.counting.named_keys import in_order, named_by_first
from streamer.counting.room import Room
from streamer.errors import BadObservation
from streamer.store.changes import Increments
from streamer.store.count_table import NO_STEP

Arrivals: TypeAlias = Callable[[], Seconds]
"""By row, when it arrived. A function, because most models never need to know."""

Refusals: TypeAlias = dict[int, BadObservation]
"""By row."""

_CELLS_AN_ID = 2  # by the memory that each takes
_NO_ID = np.array(None)


class Tally:
    """The sum of many observations, each of which was valid under one catalog.

    With `room`, it also refuses what would take a model past a limit of its size.
    """

    def __init__(
        self, catalog: Catalog, now: float, room: Callable[[str], Room] | None = None
    ) -> None:
        self.catalog = catalog
        self.now = now
        self.created: dict[str, Entry] = {}
        """The models that first appear here."""
        self.accepted = 0
        self.size = 0
        """Of its commit, in cells."""
        self._models = catalog.models
        self._room = room
        self._cells: dict[str, Cells] = {}
        self._identified: defaultdict[str, Identified] = defaultdict(Identified)
        self._of_units: defaultdict[str, units.UnitEvents] = defaultdict(units.UnitEvents)

    def add(self, batch: Sequence[Events], arrivals: Arrivals | None = None) -> Refusals:
        """Add the events that their models take. Without `arrivals`, they all arrived now."""
        refused: Refusals = {}
        timely = [self._timely(events, arrivals, refused) for events in batch]
        # The first that counts creates its model, so the order of the rows decides the kind.
        for events in sorted(filter(None, timely), key=lambda events: events.rows[0]):
            model = self._models.get(events.model) or Model(events.model, events.kind)
            events = _without(events, self._unwelcome(model, events), refused)
            if events and events.has_named_keys:
                model = model if model.name in self._models else named_by_first(model, events)
                events = _without(*in_order(model, events), refused)
            if events and self._room:
                full = self._room(model.name).take(model.name, events.outcomes.tolist())
                events = _without(events, full, refused)
            if events:
                self._add(model, events, arrivals)
        return refused

    def with_ids(self) -> list[Entry]:
        """The models that it has ids for."""
        return [self._entry(name) for name in self._identified]

    def repeats(self) -> int:
        """How many had an id that was seen before: here or, after `increments`, by the store."""
        return sum(identified.repeats() for identified in self._identified.values())

    def increments(
        self, recall: Recall, recall_units: units.RecallUnits = lambda _, names: [None] * len(names)
    ) -> list[Increments]:
        """What to add to each model, given the records that the store has. May be asked again."""
        result = []
        for name, cells in self._cells.items():
            result.append(increments := Increments(self._entry(name)))
            cells.add_to(increments)
            identified = self._identified.get(name)
            firsts = identified.settle(increments, recall, self.now) if identified else []
            if increments.model.experiment:
                self._of_units[name].settle(firsts, increments, recall_units)
            elif firsts:
                more = Cells(increments.model)
                for part in firsts:
                    more.add(*part)
                more.add_to(increments)
        return result

    def _timely(self, events: Events, arrivals: Arrivals | None, refused: Refusals) -> Events:
        """Those that are not too far ahead, each with a time if its model has history."""
        model, times = self._models.get(events.model), events.times
        if model and model.step and (times is None or np.isnan(times).any()):
            arrived = self._arrived(events, arrivals)
            times = arrived if times is None else np.where(np.isnan(times), arrived, times)
            events = replace(events, times=times)
        if times is None:
            return events
        early = np.flatnonzero(times > self.now + MAX_AHEAD).tolist()
        return _without(events, {at: ahead(format_time(times[at])) for at in early}, refused)

    def _unwelcome(self, model: Model, events: Events) -> Refusals:
        """By position, those that the model's definition has no place for."""
        try:
            if model.name not in self._models and len(self._models) >= MAX_MODELS:
                raise BadObservation(f"there are {MAX_MODELS:,} models already, the limit", "limit")
            if events.kind == "experiment" and not model.experiment:
                raise BadObservation(
                    f'"variant" and "metric" are for an experiment, and "{model.name}" is not '
                    "defined as one"
                )
            model.admit(events.kind, ())
        except BadObservation as error:
            return dict.fromkeys(range(len(events)), error.with_traceback(None))
        unfit = events.amounts.unfit(model) if events.amounts else {}
        if model.categories is None and not model.experiment:
            return unfit
        outcomes, errors = events.outcomes.compact(), {}
        for code, outcome in enumerate(outcomes.values):
            try:
                model.admit(events.kind, counts_of(outcome))
            except BadObservation as error:
                errors[code] = error.with_traceback(None)
        unknown = np.flatnonzero(np.isin(outcomes.codes, list(errors))).tolist() if errors else []
        return unfit | {at: errors[outcomes.codes[at]] for at in unknown}

    def _add(self, model: Model, events: Events, arrivals: Arrivals | None) -> None:
        if model.name not in self._models:
            self._create(model)
        if model.name not in self._cells:
            self._cells[model.name] = Cells(model)
        cells, steps = self._cells[model.name], _steps(events, model)
        self.accepted += len(events)
        if model.experiment and events.ids is not None:
            events = units.with_metrics_in_ids(events)
        if events.ids is not None and (has_id := np.not_equal(events.ids, _NO_ID)).any():
            identified, in_steps = events.only(has_id), None if steps is None else steps[has_id]
            self._identified[model.name].add(
                identified, in_steps, self._arrived(identified, arrivals)
            )
            self.size += _CELLS_AN_ID * len(identified)
            if steps is not None:
                cells.reach(steps)
            events, steps = events.only(~has_id), None if steps is None else steps[~has_id]
        if events and model.experiment and steps is not None:
            cells.reach(steps)
            self._of_units[model.name].parts.append((events, steps))
            self.size += _CELLS_AN_ID * len(events)
        elif events:
            self.size -= cells.size
            cells.add(events, steps)
            self.size += cells.size

    def _arrived(self, events: Events, arrivals: Arrivals | None) -> Seconds:
        return arrivals()[events.rows] if arrivals else np.full(len(events), self.now)

    def _create(self, model: Model) -> None:
        # The lowest revision that wins over a deletion, so that it never outranks a `define`.
        past = self.catalog.entries.get(model.name) or Entry(model.name, None, 0)
        self.created[model.name] = replace(past, model=model, revision=past.revision + 1)
        self._models[model.name] = model

    def _entry(self, name: str) -> Entry:
        return self.created.get(name) or self.catalog.entries[name]


def _without(events: Events, errors: Mapping[int, BadObservation], refused: Refusals) -> Events:
    """The events less those at these positions, whose rows go to `refused`."""
    if not errors:
        return events
    positions = list(errors)
    refused.update(zip(events.rows[positions].tolist(), errors.values(), strict=True))
    return events.only(np.delete(np.arange(len(events)), positions))


def _steps(events: Events, model: Model) -> Steps | None:
    if not model.step or events.times is None:
        return None
    steps = np.floor(events.times).astype(np.int64) // model.step
    return np.where(events.times > LONG_AGO, steps, NO_STEP)
