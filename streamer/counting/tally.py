"""Observations to integer increments. Pure: the catalog and the clock are passed in."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat
from typing import TypeAlias

from msgspec.structs import replace

from streamer.core.models import MAX_CATEGORIES, MAX_MODELS, MAX_TOTAL, Catalog, Entry, Model
from streamer.core.observations import (
    Kind,
    Observation,
    check_model_name,
    check_times,
    event_time,
    outcomes_of,
    single_outcome,
    text,
)
from streamer.core.times import LONG_AGO
from streamer.counting.ids import Identified, settle
from streamer.errors import BadObservation
from streamer.store.changes import Increments, Seen

Arrivals: TypeAlias = Callable[[], Sequence[float]]
"""When each observation arrived. A function, because most models never need to know."""

Recall: TypeAlias = Callable[[Entry, Sequence[tuple[str, str]]], Sequence[Seen | None]]
"""What the store remembers of each (key, id) of a model."""

_Shape: TypeAlias = tuple[str, str | int, bool | int | str | None, str | int | None, int | None]
"""A single flip or roll as it was spelled: model, key, success, category, and its step."""


@dataclass
class Room:
    """What a model can still take. Only a tally that ran into a limit is made with these."""

    observations: int = MAX_TOTAL
    categories: int = MAX_CATEGORIES
    held: Callable[[Sequence[str]], Iterable[str]] = lambda _: ()
    """Those of some outcomes that the store has."""
    _known: set[str] = field(default_factory=set)
    _asked: set[str] = field(default_factory=set)

    def look_up(self, outcomes: Iterable[str]) -> None:
        if unasked := [outcome for outcome in outcomes if outcome not in self._asked]:
            self._known.update(self.held(unasked))
            self._asked.update(unasked)

    def take(self, model: str, outcomes: Mapping[str, int]) -> None:
        self.look_up(outcomes)
        total, new = sum(outcomes.values()), {o for o in outcomes if o not in self._known}
        if total > self.observations:
            raise BadObservation(f'"{model}" would pass 2^53 observations, the limit', "limit")
        if len(new) > self.categories:
            raise BadObservation(f'"{model}" would pass 1,000,000 categories, the limit', "limit")
        self.observations -= total
        self.categories -= len(new)
        self._known |= new


class Tally:
    """The sum of many observations, each of which was valid under one catalog."""

    def __init__(
        self, catalog: Catalog, now: float, room: Callable[[str], Room] | None = None
    ) -> None:
        self.catalog = catalog
        self.now = now
        self.created: dict[str, Entry] = {}
        """The models that first appear here."""
        self.accepted = 0
        self._models = catalog.models
        self._room = room
        self._increments: dict[str, Increments] = {}
        self._identified: dict[str, list[Identified]] = {}
        self._shapes: Counter[_Shape] = Counter()
        self._spelled: list[tuple[str, str]] = []  # each shape's key and outcome, in their order
        self._others = 0

    def __len__(self) -> int:
        """The size of a commit in cells. An id takes as much memory as two."""
        return len(self._shapes) + self._others

    def add(
        self, observations: Sequence[Observation], arrivals: Arrivals | None = None
    ) -> list[tuple[int, BadObservation]]:
        """Add the good ones, and return the position and fault of each bad one."""
        if self._room is None and self._add_singles(observations, arrivals):
            self.accepted += len(observations)
            return []
        refused = []
        times = arrivals() if arrivals else repeat(self.now)
        for index, (observation, arrived) in enumerate(zip(observations, times, strict=False)):
            try:
                self._add_one(observation, arrived)
            except BadObservation as error:
                refused.append((index, error.with_traceback(None)))
        self.accepted += len(observations) - len(refused)
        return refused

    def add_repeats(self, observations: Sequence[Observation], repeats: Sequence[int]) -> bool:
        """Add each so many times, if all are good single flips or rolls that need no arrival time.

        Otherwise add nothing and give False: the caller must then `add` them one by one.
        """
        timeless = all(map(self.is_timeless, {o.model for o in observations}))
        if self._room is None and timeless and self._add_singles(observations, None, repeats):
            self.accepted += sum(repeats)
            return True
        return False

    def is_timeless(self, model: str) -> bool:
        """Whether the model exists and has no history."""
        return model in self._models and not self._models[model].step

    def with_ids(self) -> list[Entry]:
        """The models that it has ids for."""
        return [self._increments[name].entry for name in self._identified]

    def increments(self, recall: Recall) -> list[Increments]:
        """What to add to each model, given the ids that the store has seen. May be asked again."""
        self._fold_shapes()
        result = []
        for name, increments in self._increments.items():
            if identified := self._identified.get(name):
                ids = list(dict.fromkeys((each.key, each.id) for each in identified))
                seen = dict(zip(ids, recall(increments.entry, ids), strict=True))
                increments = settle(increments, identified, seen, self.now)
            result.append(increments)
        return result

    def _add_singles(
        self,
        observations: Sequence[Observation],
        arrivals: Arrivals | None,
        repeats: Sequence[int] | None = None,
    ) -> bool:
        """The common case, with no Python call for each observation: good single flips and rolls.

        Equal ones are counted in C and checked once. Anything else adds nothing and gives False.
        """
        names = {o.model for o in observations}
        if not names <= self._models.keys():
            return False
        try:
            shapes = self._shapes_of(observations, names, arrivals)
        except BadObservation:
            return False
        if len(shapes) < len(observations):
            return False
        amounts: Iterable[_Shape] = shapes
        if repeats is not None:
            amounts = summed = dict.fromkeys(shapes, 0)
            for shape, n in zip(shapes, repeats, strict=True):
                summed[shape] += n
        known = len(self._shapes)
        self._shapes.update(amounts)
        fresh = list(islice(reversed(self._shapes), len(self._shapes) - known))
        try:
            self._spelled += [self._spell(shape) for shape in reversed(fresh)]
        except BadObservation:
            self._shapes.subtract(amounts)
            for shape in fresh:
                del self._shapes[shape]
            return False
        return True

    def _shapes_of(
        self, observations: Sequence[Observation], names: set[str], arrivals: Arrivals | None
    ) -> list[_Shape]:
        """The shapes of those that are single flips or rolls without an id."""
        steps = {name: self._models[name].step for name in names}
        times = [o.time for o in observations if o.time is not None]
        if not any(steps.values()):
            check_times(times, self.now)
            return [
                (o.model, o.key, o.success, o.category, None)
                for o in observations
                if o.id is None and o.trials is None and o.successes is None and o.counts is None
            ]
        seconds: dict[object, float] = {time: event_time(time, self.now) for time in set(times)}
        arrived = arrivals() if arrivals else [self.now] * len(observations)
        moments = list(map(seconds.get, [o.time for o in observations], arrived))
        event_time(max(moments), self.now)
        return [
            (o.model, o.key, o.success, o.category, _step_of(moment, steps[o.model]))
            for o, moment in zip(observations, moments, strict=True)
            if o.id is None and o.trials is None and o.successes is None and o.counts is None
        ]

    def _spell(self, shape: _Shape) -> tuple[str, str]:
        name, key, success, category, _ = shape
        outcome = single_outcome(success, category)
        self._models[name].admit("coin" if category is None else "category", (outcome,))
        return text("key", key), outcome

    def _fold_shapes(self) -> None:
        for (shape, n), cell in zip(self._shapes.items(), self._spelled, strict=True):
            self._increments_of(shape[0]).add(cell, shape[4], n)
        self._others += len(self._shapes)
        self._shapes.clear()
        self._spelled.clear()

    def _add_one(self, observation: Observation, arrived: float) -> None:
        o = observation
        model = self._models.get(o.model) or self._new_model(o.model, o.kind)
        key, outcomes = text("key", o.key), outcomes_of(o)
        id_ = None if o.id is None else text("id", o.id)
        model.admit(o.kind, outcomes)
        step = None
        if o.time is not None or model.step:
            step = _step_of(event_time(arrived if o.time is None else o.time, self.now), model.step)
        if self._room is not None:
            self._room(o.model).take(o.model, outcomes)

        if o.model not in self._models:
            self._create(model)
        increments = self._increments_of(o.model)
        increments.reach(step)
        if id_ is None:
            before = len(increments)
            for outcome, n in outcomes.items():
                increments.add((key, outcome), step, n)
            self._others += len(increments) - before
        else:
            identified = Identified(key, id_, outcomes, step, int(arrived))
            self._identified.setdefault(o.model, []).append(identified)
            self._others += 2

    def _new_model(self, name: str, kind: Kind) -> Model:
        check_model_name(name)
        if len(self._models) >= MAX_MODELS:
            raise BadObservation(f"there are {MAX_MODELS:,} models already, the limit", "limit")
        return Model(name, kind)

    def _create(self, model: Model) -> None:
        # The lowest revision that wins over a deletion, so that it never outranks a `define`.
        past = self.catalog.entries.get(model.name) or Entry(model.name, None, 0)
        entry = replace(past, model=model, revision=past.revision + 1)
        self.created[model.name] = entry
        self._models[model.name] = model

    def _increments_of(self, name: str) -> Increments:
        increments = self._increments.get(name)
        if increments is None:
            entry = self.created.get(name) or self.catalog.entries[name]
            increments = self._increments[name] = Increments(entry)
        return increments


def _step_of(time: float, step: int | None) -> int | None:
    return int(time // step) if step and time > LONG_AGO else None
