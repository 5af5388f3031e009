"""The shape of a Beta posterior: its density, its tails and where it is highest."""

import numpy as np
from scipy import special

from streamer.inference.log_gamma import HALF_LOG_TWO_PI, log_ratio, stirling_error
from streamer.inference.posterior import Floats
from streamer.inference.quantiles import quantile

_OFF_THE_GRID = 1e-6
_NARROWEST_GRID = 1e-11  # beside 1, where doubles are 1e-16 apart, this still parts 10,000 points


def log_density(a: Floats, b: Floats, x: Floats) -> Floats:
    """ln of the Beta(a, b) density at x, strictly between 0 and 1.

    It is expanded about the mean, since (a − 1) ln x and ln B(a, b) cancel at large counts.

    >>> round(float(np.exp(log_density(np.array(600.0), np.array(600.0), np.array(0.5)))), 6)
    27.633774
    """
    total = a + b
    p, q = a / total, b / total
    offset = np.where(p < 0.5, x - p, q - (1 - x))
    fall = a * log_ratio(x, p, offset) + b * log_ratio(1 - x, q, -offset)
    errors = stirling_error(total) - stirling_error(a) - stirling_error(b)
    height = 0.5 * np.log(a * q) - HALF_LOG_TWO_PI + errors
    result: Floats = fall + height - np.log(x) - np.log1p(-x)
    return result


def density(a: float, b: float, x: Floats) -> Floats:
    """The Beta(a, b) density at x, from 0 to 1. It is infinite at an end whose parameter is < 1."""
    inside = (x > 0) & (x < 1)
    curve = np.exp(log_density(np.array(a), np.array(b), np.where(inside, x, 0.5)))
    for end, near, far in ((0, a, b), (1, b, a)):
        curve[x == end] = 0 if near > 1 else far if near == 1 else np.inf
    return curve


def grid(a: float, b: float, points: int, prior: tuple[float, float]) -> Floats:
    """Evenly spaced rates on which to draw Beta(a, b): 0 to 1, or its bulk once that is narrow.

    An end at which the prior is infinite moves half a step inward, so every curve is finite.

    >>> grid(2, 2, 5, prior=(1, 1)), grid(0.5, 3, 5, prior=(0.5, 1))[0]
    (array([0.  , 0.25, 0.5 , 0.75, 1.  ]), np.float64(0.125))
    """
    shape = np.maximum([[a], [b]], 1.0)  # or the bulk could be one point, at a pole
    low = min(quantile(shape[0], shape[1], _OFF_THE_GRID)[0], 1 - _NARROWEST_GRID)
    high = quantile(shape[0], shape[1], _OFF_THE_GRID, upper=True)[0]
    width = high - low
    if width > 0.25:
        low, high = 0, 1
    x: Floats = np.linspace(
        0 if low < width / 4 else low, 1 if 1 - high < width / 4 else high, points
    )
    half_step = (x[1] - x[0]) / (2 if points > 2 else 4)
    if x[0] == 0 and prior[0] < 1:
        x[0] += half_step
    if x[-1] == 1 and prior[1] < 1:
        x[-1] -= half_step
    return x


def above(a: float, b: float, x: float) -> float:
    """P(rate > x) under Beta(a, b).

    >>> above(2, 1, 0.5)
    0.75
    """
    return float(special.betaincc(a, b, x))


def highest_density(a: Floats, b: Floats, level: float) -> list[tuple[float, float] | None]:
    """The interval of mass `level` in which each Beta(a, b) is higher than anywhere outside it.

    None where the density is flat or U-shaped, and no one interval is.

    >>> highest_density(np.array([1.0, 0.5]), np.array([2.0, 0.5]), 0.75)
    [(0.0, 0.5), None]
    """
    outside = 1 - level
    certain = b == 0
    exists = (np.maximum(a, b) >= 1) & ~((a == 1) & (b == 1))
    b = np.where(certain, 1.0, b)
    falling, rising = a <= 1, b <= np.minimum(a, 1)

    def ends(below: Floats) -> Floats:
        return np.stack([quantile(a, b, below), quantile(a, b, outside - below, upper=True)])

    # Bisect on the mass below the interval until its two ends are equally high.
    below = np.full(a.shape, outside / 2)
    for halvings in range(2, 40):
        at_low, at_high = log_density(a, b, ends(below).clip(1e-300, np.nextafter(1, 0)))
        below += np.where(at_low < at_high, outside, -outside) / 2**halvings
    low, high = np.where(certain, 1.0, ends(np.select([rising, falling], [outside, 0.0], below)))
    pairs = zip(np.minimum(low, high).tolist(), high.tolist(), strict=True)
    return [pair if found else None for pair, found in zip(pairs, exists | certain, strict=True)]
