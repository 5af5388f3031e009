"""One Dirichlet posterior, from its pseudo-counts a = prior + counts. A coin has two outcomes."""

from typing import TypeAlias

import numpy as np

from streamer.inference.quantiles import Floats as Floats
from streamer.inference.quantiles import quantile

Listed: TypeAlias = slice | list[int]
"""Some of the outcomes, as an index into the last axis."""


def predictive(a: Floats, listed: Listed = slice(None)) -> Floats:
    """The probability of each outcome next time: a / Σa.

    >>> predictive(np.array([5.0, 15.0]))
    array([0.25, 0.75])
    """
    result: Floats = a[..., listed] / _total(a)
    return result


def mode(a: Floats) -> Floats:
    """The MAP estimate: max(a − 1, 0), normalised. All 0 where the density has no single peak.

    >>> mode(np.array([[0.5, 3.5], [1.0, 0.5], [1.0, 1.0]])).tolist()
    [[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]]
    """
    excess = np.maximum(a - 1, 0)
    total = _total(excess)
    if np.count_nonzero(total) == total.size:
        return excess / total
    ones = (a == 1).astype(np.float64)
    return mle(np.where(total > 0, excess, ones * (_total(ones) == 1)))


def mle(counts: Floats) -> Floats:
    """The observed shares: counts / Σcounts. All 0 with no data."""
    total = _total(counts)
    result: Floats = counts / np.where(total > 0, total, 1)
    return result


def interval(a: Floats, b: Floats, level: float) -> tuple[Floats, Floats]:
    """The equal-tailed credible interval of each Beta(a, b). Where b is 0 the outcome is certain.

    >>> [round(float(end[0]), 8) for end in interval(np.array([5.0]), np.array([7.0]), 0.95)]
    [0.16748809, 0.69209528]
    """
    return interval_end(a, b, level, upper=False), interval_end(a, b, level, upper=True)


def interval_end(a: Floats, b: Floats, level: float, *, upper: bool) -> Floats:
    """One end of `interval`, for when the other is not needed."""
    certain = b <= 0
    return np.where(certain, 1.0, quantile(a, b + certain, (1 - level) / 2, upper=upper))


def _total(values: Floats) -> Floats:
    """Over the outcomes, which are the last axis."""
    result: Floats = values.sum(axis=-1, keepdims=True)
    return result
