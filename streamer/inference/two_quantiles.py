"""Two quantiles against each other, from ranks alone, so that it holds for any distribution.

If an arm's quantile q is t, its count below t is Binomial(n, q), which gives each t a deviance. That
of "the quantiles are equal" is the least sum of the two arms' deviances at one t. A bucket counts as
one t, so two quantiles in the same bucket are never told apart.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from streamer.inference.histograms import Places
from streamer.inference.posterior import Floats
from streamer.inference.sequential import ALPHA, Contrast, threshold
from streamer.inference.strata import overlap, weights
from streamer.inference.two_rates import divergence


class QuantileArms(NamedTuple):
    """Cells: how many amounts an arm has in a stratum and a bucket."""

    q: float
    edges: Floats
    """The least and the greatest amount of each bucket, in two rows. Buckets are in order."""
    n: Floats
    """By arm and stratum."""
    arms: Places
    strata: Places
    buckets: Places
    counts: Floats

    def pooled(self) -> "QuantileArms":
        return self._replace(n=self.n.sum(-1, keepdims=True), strata=np.zeros_like(self.strata))

    def against(self, baseline: int) -> "TwoQuantiles":
        (count, strata), width = self.n.shape, self.edges.shape[1]
        u1, u2 = weights(self.n[baseline, None], self.n)
        own = self.arms == baseline
        cells = self.counts[own], (self.strata[own], self.buckets[own])
        first = u1 @ sparse.csr_array(cells, shape=(strata, width))
        weighted = self.counts * u2[self.arms, self.strata]
        second = np.bincount(self.arms * width + self.buckets, weighted, count * width)
        return TwoQuantiles(self.q, self.edges, first, second.reshape(count, width))


class TwoQuantiles(Contrast):
    """From the baseline's counts by bucket and the other arm's, in a row for each arm."""

    def __init__(self, q: float, edges: Floats, first: Floats, second: Floats) -> None:
        # An empty bucket is added at each end, for a quantile that lies beyond all the amounts.
        self._edges = np.pad(edges, [(0, 0), (1, 1)], constant_values=[(0, 0), (-np.inf, np.inf)])
        counts = np.pad([first, second], [(0, 0), (0, 0), (1, 1)])
        through = counts.cumsum(axis=-1)
        n = through[..., -1:]
        below = np.clip(q * n, through - counts, through)
        self._deviances = 2 * (divergence(below, q * n) + divergence(n - below, (1 - q) * n))
        self.sizes = n[0, :, 0], n[1, :, 0]
        self.information = overlap(*self.sizes) * q * (1 - q)

        holder = (through >= q * n).argmax(axis=-1, keepdims=True)
        low, high = self._edges[:, holder]
        with np.errstate(all="ignore"):
            left = np.take_along_axis((through - q * n) / counts, holder, -1)
            self.baseline, self.value = (high - left * (high - low))[..., 0]

    @cached_property
    def deviance(self) -> Floats:
        result: Floats = self._deviances.sum(axis=0).min(axis=-1)
        return result

    def is_in_one_bucket(self) -> NDArray[np.bool_]:
        """Whether both quantiles are sure to be in the same bucket, which holds several amounts."""
        is_possible = (self._deviances <= threshold(self.information, ALPHA)[:, None]).any(axis=0)
        is_wide = self._edges[0] < self._edges[1]
        result: NDArray[np.bool_] = (is_possible.sum(-1) == 1) & (is_possible & is_wide).any(-1)
        return result

    def difference_interval(self, alpha: float) -> tuple[Floats, Floats]:
        return self._interval(alpha, is_relative=False)

    def lift_interval(self, alpha: float) -> tuple[Floats, Floats]:
        return self._interval(alpha, is_relative=True)

    def _interval(self, alpha: float, is_relative: bool) -> tuple[Floats, Floats]:
        """Over all pairs of buckets whose deviances add up to no more than the threshold."""
        ends = np.tile([-np.inf, np.inf], (len(self.value), 1))
        for arm, most in enumerate(threshold(self.information, alpha)):
            first, second = self._deviances[:, arm]
            near = first <= most
            base, room = self._edges[:, near], most - first[near]
            has_no_sign = base.min() <= 0 <= base.max()
            if near[[0, -1]].any() or (is_relative and has_no_sign):
                continue
            # The deviances fall to 0 and rise again, so each side can be searched.
            lowest = np.searchsorted(-np.minimum.accumulate(second), -room)
            highest = -1 - np.searchsorted(-np.minimum.accumulate(second[::-1]), -room)
            other = np.array([self._edges[0, lowest], self._edges[1, highest]])
            gaps = (other[:, None] - base) / (abs(base) if is_relative else 1)
            ends[arm] = gaps.min(), gaps.max()
        return ends[:, 0], ends[:, 1]
