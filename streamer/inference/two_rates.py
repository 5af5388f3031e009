"""Two rates against each other, by the likelihood-ratio statistic G of their 2 × 2 table.

G, unlike a squared z-score, is not inflated by rare events.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats
from streamer.inference.sequential import Contrast, threshold
from streamer.inference.strata import overlap, weights

_TINY = 1e-290
_FARTHEST = 50.0  # the log of a ratio that stands for no bound
_DISTANCES = np.append(0, np.geomspace(1e-9, 2 * _FARTHEST, 63))
_BETWEEN = np.linspace(0, 1, 64)


class RateArms(NamedTuple):
    """Counts by arm and stratum."""

    successes: Floats
    failures: Floats

    @property
    def n(self) -> Floats:
        return self.successes + self.failures

    def pooled(self) -> "RateArms":
        return RateArms(*(counts.sum(axis=-1, keepdims=True) for counts in self))

    def against(self, baseline: int) -> "TwoRates":
        """
        >>> successes = np.array([[6300.0, 4200.0], [700.0, 4200.0]])  # both at 5%, then at 6%
        >>> arms = RateArms(successes, successes / [0.05, 0.06] - successes)
        >>> [abs(each.against(0).lift[1]).round(3).item() for each in (arms.pooled(), arms)]
        [0.089, 0.0]
        """
        n, place = self.n, np.s_[..., baseline : baseline + 1, :]
        u1, u2 = weights(n[place], n)
        s1, f1 = ((u1 * counts[place]).sum(axis=-1) for counts in self)
        s2, f2 = ((u2 * counts).sum(axis=-1) for counts in self)
        return TwoRates(s1, f1, s2, f2)


class TwoRates(Contrast):
    """From the baseline's successes and failures, and the other arm's."""

    def __init__(self, s1: Floats, f1: Floats, s2: Floats, f2: Floats) -> None:
        self._table = s1, f1, s2, f2
        self.sizes = n1, n2 = s1 + f1, s2 + f2
        with np.errstate(all="ignore"):
            self.baseline, self.value = s1 / n1, s2 / n2
            self._rate, self._rest = (s1 + s2) / (n1 + n2), (f1 + f2) / (n1 + n2)
        self.information = np.fmax(overlap(n1, n2) * self._rate * self._rest, 0)

    @cached_property
    def deviance(self) -> Floats:
        return _g(self._table, self._rate, self._rest, self._rate, self._rest)

    def deviance_at(self, lift: float) -> Floats:
        """Against "the lift is this", which is how a margin is tested."""
        return _deviance_at(self._table, np.asarray(1 + lift))

    def lift_interval(self, alpha: float) -> tuple[Floats, Floats]:
        # The last two axes are the ends, and the distances that are tried from the estimate.
        table = tuple(counts[..., None, None] for counts in self._table)
        most = threshold(self.information, alpha)[..., None, None]
        sides = np.array([[-1.0], [1.0]])
        with np.errstate(all="ignore"):
            centre = np.log(self.value / self.baseline).clip(-_FARTHEST, _FARTHEST)[..., None, None]
            tried = centre + sides * _DISTANCES
            excess = _deviance_at(table, np.exp(tried)) - most
            (inner, outer), _ = _crossing(tried, excess)
            tried = inner + (outer - inner) * _BETWEEN
            (inner, outer), (under, over) = _crossing(
                tried, _deviance_at(table, np.exp(tried)) - most
            )
            root = inner + (outer - inner) * np.fmin(np.fmax(under / (under - over), 0), 1)
        ends = np.expm1(np.where(excess[..., -1:] > 0, root, sides * np.inf))[..., 0]
        return ends[..., 0], ends[..., 1]


def divergence(observed: Floats, expected: Floats) -> Floats:
    """o·log(o/e) − (o − e): one cell's half of G, in a form that keeps its digits."""
    with np.errstate(all="ignore"):
        expected = np.maximum(expected, _TINY)  # a faded count's share can underflow
        surplus = observed - expected
        result: Floats = special.xlog1py(observed, np.maximum(surplus / expected, -1 + 1e-16))
        return np.fmax(result - surplus, 0)


def _crossing(tried: Floats, excess: Floats) -> tuple[list[Floats], list[Floats]]:
    """Of both, the two neighbours between which `excess` rises through 0."""
    after = (excess <= 0).sum(axis=-1, keepdims=True).clip(1, excess.shape[-1] - 1)
    places = after + np.array([-1, 0])
    x, y = np.take_along_axis(tried, places, -1), np.take_along_axis(excess, places, -1)
    return [x[..., :1], x[..., 1:]], [y[..., :1], y[..., 1:]]


def _deviance_at(table: tuple[Floats, ...], ratio: Floats) -> Floats:
    """G against the likeliest two rates that have this ratio, which solve a quadratic."""
    s1, f1, s2, f2 = table
    a, b = ratio * (s1 + s2 + f2), s1 + s2 + f1
    with np.errstate(all="ignore"):
        rate = 2 * (s1 + s2) / (a + b + np.sqrt((a - b) ** 2 + 4 * ratio * f1 * f2))
    return _g(table, rate, np.maximum(1 - rate, 0), ratio * rate, np.maximum(1 - ratio * rate, 0))


def _g(table: tuple[Floats, ...], p1: Floats, q1: Floats, p2: Floats, q2: Floats) -> Floats:
    s1, f1, s2, f2 = table
    n1, n2 = s1 + f1, s2 + f2
    expected = np.array([n1 * p1, n1 * q1, n2 * p2, n2 * q2])
    result: Floats = 2 * divergence(np.array(table), expected).sum(axis=0)
    return result
