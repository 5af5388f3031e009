"""Beliefs about quantiles and tails, which rest on ranks alone and so hold for any distribution.

The number of amounts below the true quantile q is Binomial(n, q). So the quantile lies between the
amounts of rank k and k + 1 with the binomial probability of k.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from streamer.inference.buckets import Floats, amounts_of
from streamer.inference.histograms import Places
from streamer.inference.quantiles import distribution, quantile
from streamer.inference.samples import Samples

_NEAR = np.arange(-3, 4)


class Quantiles(NamedTuple):
    """An end that would lie beyond all the amounts is a phantom, and `is_rough` says so."""

    value: Floats
    low: Floats
    high: Floats
    is_rough: NDArray[np.bool_]


class Counted(NamedTuple):
    """How many amounts there are. Where a bucket is cut, only `least` and `most` are sure."""

    likely: Floats
    least: Floats
    most: Floats


def quantile_values(samples: Samples, q: float) -> Floats:
    """The amount of rank ⌈qn⌉. A bucket's amounts are taken as spread evenly over its grains."""
    s = samples
    if not len(s.counts):
        return np.zeros(len(s))
    cells, rank, within = quantile_cells(s, q)
    share = (np.ceil(within).clip(1) - 0.5) / np.ceil(s.counts[cells])
    share[(cells == s.starts[:-1]) & (rank <= 1)] = 0
    share[(cells == s.starts[1:] - 1) & (rank > s.effective - 1)] = 1
    return np.where(s.effective > 0, _inside(s, cells, share), 0)


def quantile_cells(samples: Samples, q: float) -> tuple[Places, Floats, Floats]:
    """The cell that holds each sample's quantile, its rank, and its rank within that cell."""
    rank = q * samples.effective * (1 - 2.0**-50)  # 0.07 × 100 is just over 7
    cells, within = _cells_at(samples, rank)
    return cells, rank, within


def quantiles_of(samples: Samples, q: float, level: float) -> Quantiles:
    """Each interval reaches to the far edges of its buckets. It is infinite below n = 2."""
    s, value = samples, quantile_values(samples, q)
    low, high = np.full(len(s), -np.inf), np.full(len(s), np.inf)
    if not len(s.counts):
        return Quantiles(value, low, high, np.ones(len(s), bool))
    n = np.floor(s.effective + 1e-9).clip(1)
    sizes, back = np.unique(n, return_inverse=True)
    first, last = (_rank(sizes, p, (1 - level) / 2)[back] for p in (q, 1 - q))
    stretch, has_some = s.effective / n, n >= 2
    lows = _inside(s, _cells_at(s, (first.clip(1) - 0.5) * stretch)[0], 0)
    highs = _inside(s, _cells_at(s, (n - last.clip(1) + 0.5) * stretch)[0], 1)
    lows = np.minimum(lows, np.where(first > 0, value, s.floor.clip(max=value)))
    highs = np.maximum(highs, np.where(last > 0, value, s.ceiling.clip(min=value)))
    low[has_some], high[has_some] = lows[has_some], highs[has_some]
    return Quantiles(value, low, high, (first < 1) | (last < 1) | ~has_some)


def draw_quantiles(samples: Samples, q: float, size: int, rng: np.random.Generator) -> Floats:
    """`size` draws of each sample's quantile, one draw of them all in a row. Draws may tie.

    A draw is anywhere in its bucket, or between an extreme and its phantom.
    """
    s, shape = samples, (size, len(samples))
    n, share = np.floor(s.effective + 1e-9), rng.random(shape)
    unseen = s.floor + share * (s.ceiling - s.floor)
    if not len(s.counts):
        return unseen
    below = rng.binomial(n.astype(np.int64), q, shape)
    rank = (below + rng.random(shape) - 0.5).clip(0.5, n - 0.5) * s.effective / n.clip(1)
    draws = _inside(s, _cells_at(s, rank)[0], share)
    phantom = np.where(below == 0, np.minimum(s.floor, draws), np.maximum(s.ceiling, draws))
    draws += ((below == 0) | (below == n)) * share * (phantom - draws)
    return np.where(n > 0, draws, unseen)


def counted_above(samples: Samples, thresholds: Floats | float) -> Counted:
    """How many of each sample's effective amounts are above its threshold."""
    s, x = samples, np.broadcast_to(thresholds, len(samples))[samples.owners]
    low, high, grain = (amounts_of(units, s.scale) for units in s.bounds)
    is_all, is_any = low > x, high > x
    cut = np.ceil((high - x.clip(low, high)) / grain - 1e-6) * grain / (high - low + grain)
    shares = np.where(is_all, 1, np.where(is_any, cut, 0)), is_all, is_any
    counts = (np.bincount(s.owners, s.counts * share, len(s)) for share in shares)
    return Counted(*(each.astype(np.float64) for each in counts))


def chance_of(counted: Counted, n: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """That the next amount is one of those counted, with Clopper and Pearson's interval.

    >>> none, n = np.zeros(1), np.array([9.0])
    >>> np.round(chance_of(Counted(none, none, none), n, 0.95), 4).ravel().tolist()
    [0.05, 0.0, 0.3363]
    """
    tail, least, left = (1 - level) / 2, counted.least, n - counted.most
    low = quantile(least.clip(1e-6), (n - least).clip(0) + 1, tail)
    high = quantile(counted.most + 1, left.clip(1e-6), tail, upper=True)
    chance = (counted.likely + 0.5) / (n + 1)
    low, high = np.where(least > 1e-6, low, 0), np.where(left > 1e-6, high, 1)
    return chance, np.minimum(low, chance), np.maximum(high, chance)


def _rank(n: Floats, q: float, tail: float) -> Floats:
    """The highest rank whose amount is above the quantile q with probability `tail` at most.

    >>> _rank(np.array([5.0, 100.0]), 0.5, 0.025)
    array([ 0., 40.])
    """
    z = special.ndtri(tail)
    guess = np.rint(n * q + z * np.sqrt(n * q * (1 - q)) + (z * z - 1) * (1 - 2 * q) / 6)
    ranks = (guess[:, None] + _NEAR).clip(1, n[:, None])
    fewer = distribution(n[:, None] - ranks + 1, ranks)(np.array(1 - q))
    found: Floats = np.where(fewer <= tail, ranks, 0).max(axis=1)
    return found


def _cells_at(s: Samples, ranks: Floats) -> tuple[Places, Floats]:
    """The cell that holds each rank, and the rank within it. The last axis is the samples."""
    before = np.concatenate([[0], s.counts.cumsum()])
    offsets = before[s.starts[:-1]]
    cells = (np.searchsorted(before, offsets + ranks) - 1).clip(s.starts[:-1], s.starts[1:] - 1)
    return cells, ranks - (before[cells] - offsets)


def _inside(s: Samples, cells: Places, share: Floats | float) -> Floats:
    """The possible amount that is this share of the way through each cell."""
    low, high, grain = (column[cells] for column in s.bounds)
    steps = np.floor(share * ((high - low) // grain + 1.0)).astype(np.int64)
    units = np.where(np.asarray(share) >= 1, high, np.minimum(low + steps * grain, high))
    return amounts_of(units, s.scale)
