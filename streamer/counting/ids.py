"""The rule by which an observation with an id counts once."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from streamer.core.models import Entry
from streamer.core.outcomes import Outcome, counts_of
from streamer.counting.cells import NO_STEP, Steps
from streamer.counting.coded import Coded
from streamer.counting.events import Events, Seconds
from streamer.kinds import KINDS
from streamer.kinds.coin import FAILURE, SUCCESS
from streamer.store.changes import Ids, Increments, Seen

Recall: TypeAlias = Callable[[Entry, Sequence[tuple[str, str]]], Sequence[Seen | None]]
"""What the store remembers of each (key, id) of a model."""

_YEAR_1971 = 365 * 86_400


class Identified:
    """One model's observations that have ids, in their order. What they add is not yet known."""

    def __init__(self) -> None:
        self._names: list[tuple[str, str]] = []
        self._outcomes: list[Outcome] = []
        self._seen: list[Seen] = []
        self._latest = 0

    def add(self, events: Events, steps: Steps | None, arrived: Seconds) -> None:
        assert events.ids is not None
        outcomes, seconds = events.outcomes.tolist(), arrived.astype(int)
        distinct = events.outcomes.compact()
        flips = Coded(list(map(KINDS[events.kind].flip, distinct.values)), distinct.codes)
        none: Any = None
        in_step = (
            repeat(None) if steps is None else np.where(steps == NO_STEP, none, steps).tolist()
        )
        self._names += zip(events.keys.tolist(), events.ids.tolist(), strict=True)
        self._outcomes += outcomes
        self._seen += map(Seen, seconds.tolist(), flips.tolist(), in_step)
        self._latest = max(self._latest, int(seconds.max()))

    def settle(self, into: Increments, recall: Recall, now: float) -> None:
        """Add those that count, given what the store remembers.

        The first with an id stands. Single coin flips merge instead: success wins, in the earlier
        of their steps, so the order in which they arrive makes no difference.
        """
        names = list(dict.fromkeys(self._names))
        recalled = recall(into.entry, names)
        latest = {name: seen for name, seen in zip(names, recalled, strict=True) if seen}
        remember, add = into.model.remember, into.add
        for name, outcome, seen in zip(self._names, self._outcomes, self._seen, strict=True):
            first, key = latest.get(name), name[0]
            if first is None or _are_apart(seen.arrived, first.arrived, remember):
                latest[name] = seen
                if isinstance(outcome, str):
                    add(key, outcome, seen.step, 1)
                else:
                    for each, n in counts_of(outcome).items():
                        add(key, each, seen.step, n)
            elif (merged := _merged(first, seen)) != first:
                latest[name] = merged
                add(key, SUCCESS if first.success else FAILURE, first.step, -1)
                add(key, SUCCESS if merged.success else FAILURE, merged.step, 1)
        into.ids = Ids(names, recalled, list(map(latest.__getitem__, names)))
        into.clock = int(min(now, self._latest))


def _merged(first: Seen, later: Seen) -> Seen:
    if first.success is None or later.success is None:
        return first
    step = first.step if first.step is None or later.step is None else min(first.step, later.step)
    return Seen(first.arrived, first.success or later.success, step)


def _are_apart(arrived: int, first: int, remember: int) -> bool:
    """A timestamp in 1970 is a producer's slip, and says nothing of when the record came."""
    return abs(arrived - first) > remember and min(arrived, first) >= _YEAR_1971
