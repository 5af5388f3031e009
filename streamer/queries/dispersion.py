"""What an answer says when a key's steps vary more than chance allows, and which steps it asks."""

import heapq
import time
from collections.abc import Mapping, Sequence

import numpy as np

from streamer.inference import posterior
from streamer.inference.dispersion import FEWEST_EVENTS, FEWEST_STEPS, Variation, of_shares
from streamer.inference.log_gamma import rest
from streamer.inference.posterior import Floats
from streamer.queries.question import Answer
from streamer.queries.view import Counts, View

RECENT_STEPS = 30
"""A belief with no time option reads only so many of the model's newest steps."""
HALF_LIVES = 5
"""Older steps weigh too little for their variation to matter."""
MOST_OUTCOMES = 10
WIDEST_ROW = 100
"""With no time option, the steps of a key that has more outcomes than this are not read."""
LARGEST_GROUPS = 2_000
"""Nor are those of groups that have more of the model's keys than this."""


class Dispersion(Answer, frozen=True, kw_only=True):
    """The steps vary more than chance allows. `interval` allows for that."""

    steps: int
    """How many were looked at."""
    ratio: float
    """Their variance, over what chance alone would give."""
    interval: tuple[float, float]

    @classmethod
    def of(cls, variation: Variation, interval: tuple[float, float]) -> "Dispersion":
        return cls(steps=variation.steps, ratio=variation.excess, interval=interval)

    def in_words(self, what: str) -> str:
        """
        >>> Dispersion(steps=30, ratio=17.2, interval=(0, 1)).in_words("the mean")
        'the mean varies over 30 steps more than chance allows (17 times the variance)'
        """
        times = f"{self.ratio:,.0f}" if self.ratio >= 10 else f"{self.ratio:.1f}"
        return (
            f"{what} varies over {self.steps:,} steps more than chance allows "
            f"({times} times the variance)"
        )


def steps_to_judge(view: View, keys: Sequence[str] = ()) -> range:
    """The steps whose variation an answer allows for, unweighted. Empty without history."""
    step, newest = view.model.step, view.reading.newest
    if not step:
        return range(0)
    if view.steps is None:
        if newest is None or view.keys_in(keys) > LARGEST_GROUPS:
            return range(0)
        now = time.time()
        last = min(newest, int(now // step))
        return range(view.model.horizon(newest, now), last + 1)[-RECENT_STEPS:]
    if view.half_life:
        return view.steps[-(HALF_LIVES * view.half_life // step + 1) :]
    return view.steps


def outcomes_that_vary(view: View, rows: Mapping[str, Counts]) -> dict[str, dict[str, Variation]]:
    """By key, those of its commonest outcomes whose share varies more than chance allows."""
    if len(steps := steps_to_judge(view)) < FEWEST_STEPS:
        return {}
    keys = [key for key, row in rows.items() if len(row) > 1]
    if view.steps is None:
        keys = [key for key in keys if _is_worth_reading(view, key, rows[key])]
        found = [list(each.values()) for each in view.histories(keys, steps)] if keys else []
    else:
        found = [[row for step, row in view.history(key).items() if step in steps] for key in keys]
    return {key: _varying(rows[key], by_step) for key, by_step in zip(keys, found, strict=True)}


def _is_worth_reading(view: View, key: str, row: Counts) -> bool:
    is_small = len(row) <= WIDEST_ROW and view.keys_in([key]) <= LARGEST_GROUPS
    return is_small and sum(row.values()) - max(row.values()) >= FEWEST_EVENTS


def _varying(row: Counts, rows: Sequence[Counts]) -> dict[str, Variation]:
    if len(rows) < FEWEST_STEPS:
        return {}
    names = heapq.nsmallest(MOST_OUTCOMES, row, key=lambda name: (-row[name], name))
    trials = np.array([sum(counts.values()) for counts in rows], float)
    tested = names[:1] if len(row) == 2 else names  # of two outcomes, each is the other's mirror
    found = [of_shares(trials, np.array([r.get(name, 0) for r in rows], float)) for name in tested]
    pairs = zip(names, found * 2, strict=False)
    return {name: each for name, each in pairs if each.is_beyond_chance(len(tested))}


def of_outcomes(
    varying: Mapping[str, Variation],
    names: Sequence[str],
    prior: Floats,
    counts: Floats,
    level: float,
) -> dict[str, Dispersion]:
    """Each one's Beta interval as if there were fewer counts; it holds the plain interval."""
    places = list(map(names.index, sorted(varying)))
    variations = [varying[names[place]] for place in places]
    divisors = np.array([[1, each.inflation(level)] for each in variations]).T
    a = prior[places] + counts[places] / divisors
    b = rest(prior)[places] + rest(counts)[places] / divisors
    low, high = posterior.interval(a, b, level)
    ends = zip(low.min(axis=0).tolist(), high.max(axis=0).tolist(), strict=True)
    return {
        names[place]: Dispersion.of(variation, interval)
        for place, variation, interval in zip(places, variations, ends, strict=True)
    }
