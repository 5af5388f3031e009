"""Comparing arms only within a stretch of time, so that Simpson's paradox cannot pick a winner.

A stratum with n₁ and n₂ observations gets the Mantel–Haenszel weight n₁n₂/(n₁ + n₂) in both arms.
Each arm then becomes one sample again, and any test of two samples applies. If the arms' shares
are the same in every stratum, those samples are the pooled ones, and nothing is lost.
"""

import numpy as np
from numpy.typing import NDArray

from streamer.inference.posterior import Floats
from streamer.inference.sequential import Contrast

LEAST_FOR_AN_ARM = 20
"""A stratum of m observations wastes 1/m of them, so quiet steps are joined up to this size."""
MOST_BIAS = 0.5
"""In standard errors, how far pooling over time may move a difference and still be shown."""
LEAST_OVERLAP = 0.8
"""And the least share of the pooled information that must be left within strata."""


def weights(n1: Floats, n2: Floats) -> tuple[Floats, Floats]:
    """What one observation of each stratum counts for, in each arm. Strata are the last axis.

    They are scaled so that an arm's weighted count is its effective size: Σ u·n = Σ u²·n.

    >>> weights(np.array([90.0, 900.0, 5.0]), np.array([10.0, 100.0, 0.0]))
    (array([1., 1., 0.]), array([1., 1., 0.]))
    """
    if n1.shape[-1] == 1:
        is_shared = ((n1 > 0) & (n2 > 0)).astype(np.float64)
        return is_shared, is_shared
    total = np.where((n1 > 0) & (n2 > 0), n1 + n2, np.inf)
    return _scaled(n2 / total, n1), _scaled(n1 / total, n2)


def overlap(n1: Floats, n2: Floats) -> Floats:
    """n₁n₂/(n₁ + n₂): what two samples are worth for telling their difference."""
    return n1 * (n2 / np.where(n2 > 0, n1 + n2, 1))


def strata_of(totals: Floats, arms: int) -> NDArray[np.intp]:
    """The stratum of each step, from the steps' observations in order of time.

    >>> strata_of(np.array([500, 15, 15, 15, 15, 500, 500]), arms=2).tolist()
    [0, 1, 1, 1, 2, 3, 4]
    """
    least, held, stratum = LEAST_FOR_AN_ARM * arms, np.inf, -1
    strata = []
    for total in totals.tolist():
        if max(held, total) >= least:
            stratum, held = stratum + 1, 0
        held += total
        strata.append(stratum)
    return np.array(strata, dtype=np.intp)


def pooling_misleads(pooled: Contrast, within: Contrast) -> NDArray[np.bool_]:
    """For each arm, whether the totals tell another story than the strata do."""
    kept, whole = overlap(*within.sizes), overlap(*pooled.sizes)
    # A difference over the root of its deviance is about a standard error.
    larger = np.maximum(abs(pooled.difference), abs(within.difference))
    score = np.sqrt(np.maximum(pooled.deviance, within.deviance))
    is_biased = abs(pooled.difference - within.difference) * score > MOST_BIAS * larger
    result: NDArray[np.bool_] = (kept > 0) & (is_biased | (kept < LEAST_OVERLAP * whole))
    return result


def _scaled(shares: Floats, n: Floats) -> Floats:
    counted = shares * n
    squares = (counted * shares).sum(axis=-1, keepdims=True)
    result: Floats = shares * (counted.sum(-1, keepdims=True) / np.where(squares > 0, squares, 1))
    return result
