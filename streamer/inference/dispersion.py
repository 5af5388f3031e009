"""Do steps vary more than chance allows, and how much wider must an interval then be?

Step i has nᵢ observations that add up to tᵢ. With m = Σt / Σn, its residual is rᵢ = tᵢ − m·nᵢ,
to which chance alone gives the variance σ²·nᵢ·(1 − nᵢ / Σn). docs/maths/time.md has the rest.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats

FEWEST_STEPS = 3
FEWEST_EVENTS = 5
"""With fewer events, or fewer of a share's rarer side, nothing is said."""
FALSE_NOTICES = 0.001
LEAST_RATIO = 1.5
"""Less than this changes an interval too little to speak of, however sure it is."""


class Variation(NamedTuple):
    """How some steps vary. Each ratio is of a variance to what chance alone would give."""

    steps: int
    ratio: float = 1.0
    """Of one step."""
    long_run_ratio: float = 1.0
    """Of the steps' mean. It is larger if neighbours move together, and smaller for a cycle."""
    freedom: float = math.inf
    """The degrees of freedom of `long_run_ratio`."""
    p_value: float = 1.0
    excess: float = 1.0
    """`ratio`; but `long_run_ratio` if that stands out and single steps do not."""

    def is_beyond_chance(self, tests: int = 1) -> bool:
        """`tests` is how many outcomes share the one allowance of false notices."""
        return self.p_value * tests < FALSE_NOTICES

    def inflation(self, level: float) -> float:
        """Divide counts by this, or multiply a mean's variance by it. It is at least 1.

        >>> round(Variation(30, long_run_ratio=4, freedom=6).inflation(0.95), 2)  # 4 (t / z)²
        6.23
        """
        if self.freedom == math.inf:
            return 1.0
        return max(1.0, self.long_run_ratio * doubt(self.freedom, level))


def doubt(freedom: float, level: float) -> float:
    """(t / z)², by which a variance grows because it was only estimated."""
    tail = min((1 - level) / 2, 0.25)  # t / z is 0 / 0 at a level of 0, and flat near it
    return float(special.stdtrit(freedom, tail) / special.ndtri(tail)) ** 2


def of_shares(trials: Floats, successes: Floats) -> Variation:
    """Against the binomial. Give the steps that have trials, in order.

    >>> found = of_shares(np.full(4, 100.0), np.array([30.0, 70, 30, 70]))
    >>> round(found.ratio, 1), found.is_beyond_chance()
    (21.3, True)
    """
    n, hits = float(trials.sum()), float(successes.sum())
    if (rarer := min(hits, n - hits)) < FEWEST_EVENTS:
        return Variation(len(trials))
    return _variation(trials, successes, hits * (n - hits) / (n * (n - 1)), rarer)


def of_events(lengths: Floats, events: Floats) -> Variation:
    """Against the Poisson. Give every step in order, the empty ones too, with the time it ran."""
    if (total := float(events.sum())) < FEWEST_EVENTS:
        return Variation(len(events))
    return _variation(lengths, events, total / float(lengths.sum()), total)


def of_amounts(n: Floats, sums: Floats, within: Floats) -> Variation:
    """Against the same amounts shuffled among the steps. Give those that have any, in order.

    `within` is each step's Σ(x − its own mean)². Shifting all amounts changes nothing, so where
    they are far from 0, take a number near their mean from each before `sums` become floats.
    """
    if (total := float(n.sum())) < FEWEST_EVENTS:
        return Variation(len(n))
    squares = within + (sums - n * (sums.sum() / total)) ** 2 / n
    if not (spread := float(squares.sum())):
        return Variation(len(n))
    shares = squares / spread  # a few outliers are as weak evidence as a few events
    return _variation(n, sums, spread / (total - 1), 1 / float(shares @ shares))


def _variation(n: Floats, totals: Floats, variance: float, events: float) -> Variation:
    """`variance` is σ², and `events` says how many observations it really rests on."""
    steps, size = len(n), float(n.sum())
    if steps < FEWEST_STEPS:
        return Variation(steps)
    shares = n / size
    residuals = totals - shares * totals.sum()
    # Each has lost the share of its variance that went into the mean.
    scaled = residuals / np.sqrt(np.maximum(1 - shares, 1e-12) * (variance * size))
    ratio = float(scaled @ scaled)
    waves = _cosines(steps) @ scaled
    long_run = float(waves @ waves) * (steps - 1) / len(waves)
    freedom = max(1 / float(shares @ shares) - 1, 1.0)  # steps − 1, if they are of one size
    long_freedom = max(len(waves) * freedom / (steps - 1), min(freedom, len(waves)) / 2, 1.0)
    singly, in_runs = _tail(ratio, min(freedom, events)), _tail(long_run, min(long_freedom, events))
    excess = long_run if in_runs < FALSE_NOTICES / 2 <= singly else ratio
    return Variation(steps, ratio, long_run, long_freedom, min(2 * singly, 2 * in_runs, 1), excess)


def _tail(ratio: float, freedom: float) -> float:
    return float(special.chdtrc(freedom, ratio * freedom)) if ratio >= LEAST_RATIO else 1.0


@lru_cache(maxsize=32)
def _cosines(steps: int) -> Floats:
    """The slowest waves over so many steps, each of length 1. Only slow waves move a mean."""
    count = min(steps - 1, max(6, min(int(0.4 * steps ** (2 / 3)), 24)))
    angles = np.outer(np.arange(1, count + 1), (np.arange(steps) + 0.5) * (math.pi / steps))
    waves: Floats = np.cos(angles) * math.sqrt(2 / steps)
    return waves
