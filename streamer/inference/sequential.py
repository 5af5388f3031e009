"""Evidence that two arms differ, in a form that stays honest however often it is looked at.

It is a mixture sequential probability ratio test. With equal arms the ratio is (to a close
approximation) a martingale, so by Ville's inequality it ever reaches 1/α with probability at most
α. It reads the data alone: no prior can talk it into a winner.
"""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

from streamer.inference.posterior import Floats

ALPHA = 0.05

# The effects worth looking for, as log odds ratios or relative lifts: a mixture of normals about 0
# with these deviations. Most weight is on lifts of a few percent, which are the usual ones and the
# hardest to see. A large lift soon outweighs its small share.
SCALES = np.array([0.06, 0.3, 1.5])
SHARES = np.array([0.7, 0.2, 0.1])

MOST_GROWTH = 100
"""Past this many times today's data, a forecast rests on nothing but noise."""

_NO_INFORMATION = 1e-12
_GROWTHS = np.geomspace(1, MOST_GROWTH, 201)


class Contrast(ABC):
    """Arms against a baseline, on the same footing in time. Each array has a place for each arm."""

    baseline: Floats
    value: Floats
    """The baseline's rate, mean or quantile, and the arm's. NaN if they share no stratum."""
    sizes: tuple[Floats, Floats]
    """How many observations those two are worth."""
    information: Floats
    """1 / the variance of the effect, in the unit of SCALES."""

    @property
    @abstractmethod
    def deviance(self) -> Floats:
        """Twice the log likelihood ratio against "they are equal": about a squared z-score."""

    @abstractmethod
    def lift_interval(self, alpha: float) -> tuple[Floats, Floats]:
        """The lifts that the test does not reject. All looks hold the true one, but for `alpha`.

        An end without a bound is infinite.
        """

    @property
    def difference(self) -> Floats:
        return self.value - self.baseline

    @property
    def lift(self) -> Floats:
        """The difference over the baseline's size, so that it is positive for a higher value."""
        with np.errstate(all="ignore"):
            return self.difference / abs(self.baseline)


class Arms(Protocol):
    """What several arms saw in each stratum. The arms, then the strata, are the last two axes."""

    @property
    def n(self) -> Floats: ...

    def against(self, baseline: int) -> Contrast:
        """Every arm against the one at this place."""

    def pooled(self) -> "Arms":
        """With all strata as one."""


def p_value(deviance: Floats, information: Floats) -> Floats:
    """1/Λ, at most 1, where Λ is the mixture likelihood ratio of "they differ" to "equal".

    With r = scale² · information, each scale gives exp(deviance/2 · r/(1 + r)) / √(1 + r).

    >>> p_value(np.array([2.0, 3.0, 3.5]) ** 2, np.array(3000.0)) <= ALPHA  # of z-scores
    array([False, False,  True])
    """
    slopes, offsets = _lines(information)
    log_ratio = np.logaddexp.reduce(deviance[..., None] * slopes + offsets, axis=-1)
    return np.where(information > _NO_INFORMATION, np.exp(-np.maximum(log_ratio, 0)), 1.0)


def threshold(information: Floats, alpha: float) -> Floats:
    """The deviance at which `p_value` falls to `alpha`. Infinite without information."""
    slopes, offsets = _lines(information)
    offsets += np.log(alpha)
    # One scale alone gets there later than all do. From above, Newton's method cannot overshoot.
    deviance = (-offsets / slopes).min(axis=-1)
    for _ in range(4):
        terms = np.exp(deviance[..., None] * slopes + offsets)
        total = terms.sum(axis=-1)
        deviance = deviance - np.log(total) * total / (terms * slopes).sum(axis=-1)
    return np.where(information > _NO_INFORMATION, np.maximum(deviance, 0), np.inf)


def growth_needed(deviance: Floats, information: Floats, alpha: float) -> Floats:
    """How many times today's data would reach `alpha` if the estimates stayed as they are.

    Infinite if MOST_GROWTH times would not.
    """
    is_enough = p_value(deviance[..., None] * _GROWTHS, information[..., None] * _GROWTHS) <= alpha
    return np.where(is_enough.any(axis=-1), _GROWTHS[is_enough.argmax(axis=-1)], np.inf)


def _lines(information: Floats) -> tuple[Floats, Floats]:
    """The log of each scale's term, as a straight line in the deviance."""
    r = np.fmax(information, _NO_INFORMATION)[..., None] * SCALES**2
    return r / (1 + r) / 2, np.log(SHARES) - np.log1p(r) / 2
