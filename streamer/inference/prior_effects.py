"""Whether a prior overrules the counts, which is more than filling in for a lack of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamer.inference.posterior import Floats

FEWEST = 5
"""Events of one outcome. Among many outcomes, some get fewer than this by luck."""
LEAST_SHIFT, ERRORS = 0.2, 3
LEAST_FACTOR, MORE_TRIALS = 3, 10
_MOST_TRIED = 20


def is_swamped(hits: Any, n: Any, own: Any, weight: Any) -> Any:
    """Whether the predictive is far under the observed share, by a margin that is no accident.

    `own` is the outcome's pseudo-count, and `weight` the sum of all. Numbers or arrays. The test is
    the score test: the counts would refuse the predictive as their true rate.

    >>> is_swamped(99, 100, 1, 502), is_swamped(5, 5, 1, 6), is_swamped(9_900, 10_000, 1, 502)
    (True, False, False)
    """
    p = (hits + own) / (n + weight)
    excess = hits - n * p
    return (
        (hits >= FEWEST) & (excess >= LEAST_SHIFT * n) & (excess**2 > ERRORS**2 * n * p * (1 - p))
    )


def misplaced(
    hits: Floats,
    trials: Floats,
    predictive: Floats,
    first: Sequence[int],
    start: int,
    names: Sequence[str],
) -> tuple[int, int] | None:
    """A key among `first[start:]`, and one that it is ahead of only by the prior; or None.

    The other has a higher share of far more trials, and yet a far lower predictive. Of several,
    it is the one with the most trials, and then the first by name.

    >>> hits, trials = np.array([0, 1e3]), np.array([5, 1e6])
    >>> misplaced(hits, trials, (hits + 1) / (trials + 2), [0], 0, "ab")
    (0, 1)
    """
    shares = np.divide(hits, trials, out=np.full(len(hits), np.nan), where=trials > 0)
    listed = np.array(first[start:], np.intp)
    lifted = np.flatnonzero(predictive[listed] > LEAST_FACTOR * shares[listed])
    for rank in (lifted[:_MOST_TRIED] + start).tolist():
        at = first[rank]
        is_wronged = (shares > shares[at]) & (trials >= MORE_TRIALS * trials[at])
        is_wronged &= LEAST_FACTOR * predictive <= predictive[at]
        is_wronged[first[:rank]] = False
        if is_wronged.any():
            busiest = np.flatnonzero(is_wronged & (trials == trials[is_wronged].max()))
            return at, min(busiest.tolist(), key=names.__getitem__)
    return None
