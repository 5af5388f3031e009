"""Events per step: the Gamma belief about their rate, and how many the next step will have."""

import math
from typing import NamedTuple

from scipy import special

from streamer.inference.dispersion import LEAST_RATIO, Variation, doubt

PRIOR_EVENTS = 0.5
"""Jeffreys' prior, which has no unit of time."""


class Forecast(NamedTuple):
    mean: float
    low: int
    high: int


def inflation(variation: Variation, level: float) -> float:
    """φ. Steps that look steady are spared the price of the doubt about how much they vary."""
    if max(variation.ratio, variation.long_run_ratio) < LEAST_RATIO:
        return max(variation.ratio, 1.0)
    return variation.inflation(level)


def rate_interval(events: float, steps: float, phi: float, level: float) -> tuple[float, float]:
    """Equal tails of Gamma(½ + events / φ, steps / φ), but reaching down to events / steps.

    >>> [round(end, 3) for end in rate_interval(10, 2, 1, 0.95)]
    [2.571, 8.87]
    """
    shape, tail = PRIOR_EVENTS + events / phi, (1 - level) / 2
    low, high = float(special.gammaincinv(shape, tail)), float(special.gammainccinv(shape, tail))
    return min(low * phi, events) / steps, high * phi / steps


def next_step(events: float, steps: float, variation: Variation, level: float) -> Forecast:
    """A negative binomial, which for steady steps is exactly the Gamma-Poisson predictive.

    Its variance is the step's own, plus that of the belief about the rate.

    >>> next_step(10, 2, Variation(2), 0.95)
    Forecast(mean=5.25, low=1, high=12)
    """
    own = max(variation.ratio, 1.0)
    if own >= LEAST_RATIO:
        own *= doubt(variation.steps - 1, level)
    mean = (PRIOR_EVENTS + events) / steps
    excess = own - 1 + inflation(variation, level) / steps  # variance / mean − 1
    size, odds, tail = mean / excess, excess / (1 + excess), (1 - level) / 2

    def exceeded_at_most(chance: float) -> int:
        """The least k with P(more than k) ≤ chance. Cantelli's inequality bounds the search."""
        low, high = 0, math.ceil(mean + math.sqrt(mean * (1 + excess) / chance))
        while low < high:
            k = (low + high) // 2
            is_enough = special.betainc(k + 1.0, size, odds) <= chance
            low, high = (low, k) if is_enough else (k + 1, high)
        return low

    return Forecast(mean, exceeded_at_most(1 - tail), exceeded_at_most(tail))
