"""Two means against each other, by the larger of the pooled and Welch variances.

Welch's alone trusts a small arm that has not yet met its rare large amounts. The pooled one alone
trusts a small arm that really does vary more.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamer.inference.posterior import Floats
from streamer.inference.sequential import Contrast, threshold
from streamer.inference.strata import overlap, weights

LEAST_UNIT = 0.1
"""Effects are sought relative to the mean or, if that is nearer to 0, this many deviations."""


class Sample(NamedTuple):
    n: Floats
    mean: Floats
    variance: Floats


class MeanArms(NamedTuple):
    """By arm and stratum. A variance is the mean squared distance from the mean, and 0 if empty."""

    n: Floats
    sums: Floats
    variances: Floats

    def pooled(self) -> "MeanArms":
        variances = np.fmax(self.samples().variance, 0)[..., None]
        return MeanArms(self.n.sum(-1, keepdims=True), self.sums.sum(-1, keepdims=True), variances)

    def samples(self) -> Sample:
        """Each arm, with all its strata together."""
        return _weighted(np.ones(1), *self)

    def against(self, baseline: int) -> "TwoMeans":
        place = np.s_[..., baseline : baseline + 1, :]
        u1, u2 = weights(self.n[place], self.n)
        return TwoMeans(_weighted(u1, *(each[place] for each in self)), _weighted(u2, *self))


class TwoMeans(Contrast):
    """From the baseline's sample and the other arm's."""

    def __init__(self, first: Sample, second: Sample) -> None:
        (n1, self.baseline, v1), (n2, self.value, v2) = first, second
        self.sizes = n1, n2
        # The null hypothesis adds gap²/this to a variance, as it does to a 2 × 2 table's. So a
        # deviance never passes it, and a handful of amounts cannot win, however alike they are.
        self._room = 4 * overlap(n1, n2)
        with np.errstate(all="ignore"):
            pooled = (n1 * v1 + n2 * v2) / (n1 + n2)
            self._errors = np.array([[v1 / n1, v2 / n2], [pooled / n1, pooled / n2]])
            """Welch's and pooled: the variances of the two means."""
            variance = self._errors.sum(axis=1).max(axis=0) + self.difference**2 / self._room
            mean = (n1 * self.baseline + n2 * self.value) / (n1 + n2)
            relative = np.maximum(mean**2 / variance, LEAST_UNIT**2 * self._room / 4)
        # Amounts that are all the same say nothing of how much the next may differ.
        self.information = np.where(variance > (1e-14 * mean) ** 2, relative, 0.0)

    @cached_property
    def deviance(self) -> Floats:
        return self.deviance_at(0)

    def deviance_at(self, lift: float) -> Floats:
        """Against "the lift is this", which is how a margin is tested."""
        ratio = 1 + lift * np.where(self.baseline < 0, -1, 1)
        gap = (self.value - ratio * self.baseline) ** 2
        variance = (ratio**2 * self._errors[:, 0] + self._errors[:, 1]).max(axis=0)
        with np.errstate(all="ignore"):
            result: Floats = np.fmax(gap / (variance + gap / self._room), 0)
        return result

    def difference_interval(self, alpha: float) -> tuple[Floats, Floats]:
        """As `lift_interval`, in the amounts' own unit."""
        with np.errstate(all="ignore"):
            reach = np.sqrt(self._squared_reach(alpha) * self._errors.sum(axis=1).max(axis=0))
        return _or_unbounded(self.difference - reach, self.difference + reach, np.isfinite(reach))

    def lift_interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Fieller's, for each of the two variances. It has no bounds if the baseline may be 0."""
        with np.errstate(all="ignore"):
            # (1 + lift)² · g + h is how far, squared and relative, a ratio may be from the estimate.
            g, h = self._squared_reach(alpha) * self._errors.swapaxes(0, 1) / self.baseline**2
            ratio = self.value / self.baseline
            reach = np.sqrt(g * ratio**2 + h * (1 - g))
            low = ((ratio - reach) / (1 - g)).min(axis=0) - 1
            high = ((ratio + reach) / (1 - g)).max(axis=0) - 1
        low, high = np.where(self.baseline < 0, [-high, -low], [low, high])
        return _or_unbounded(low, high, (g < 1).all(axis=0))

    def _squared_reach(self, alpha: float) -> Floats:
        """The squared t-score at which the deviance reaches its threshold."""
        most = threshold(self.information, alpha)
        return np.where(most < self._room, most / (1 - most / self._room), np.inf)


def _weighted(u: Floats, n: Floats, sums: Floats, variances: Floats) -> Sample:
    """The variance is about the overall mean, so that strata of one amount have one too."""
    with np.errstate(all="ignore"):
        size = (u * n).sum(axis=-1)
        mean = (u * sums).sum(axis=-1) / size
        spread = variances + (sums / np.where(n > 0, n, 1) - mean[..., None]) ** 2
        return Sample(size, mean, (u**2 * n * spread).sum(axis=-1) / size)


def _or_unbounded(low: Floats, high: Floats, is_bounded: np.ndarray) -> tuple[Floats, Floats]:
    return np.where(is_bounded, low, -np.inf), np.where(is_bounded, high, np.inf)
