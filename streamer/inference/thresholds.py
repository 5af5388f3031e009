"""Is a share surely above a threshold? Only the counts say so: no prior can make it sure."""

import numpy as np

from streamer.inference.posterior import Floats
from streamer.inference.quantiles import distribution, quantile


def doubt_above(hits: Floats, n: Floats, threshold: float) -> Floats:
    """The probability that the share is at most `threshold`, under the most sceptical prior.

    That is Beta(0, 1). It equals the chance of so many hits or more, were the share the threshold.

    >>> doubt_above(np.array([0.0, 1, 2]), np.array([0.0, 1, 2]), 0.02).round(6).tolist()
    [1.0, 0.02, 0.0004]
    """
    below = distribution(hits.clip(1), n - hits + 1)(np.full(hits.shape, threshold))
    return np.where(hits > 0, below, 1)


def share_interval(hits: Floats, n: Floats, tail: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's. Its low end is the threshold at which `doubt_above` is `tail`."""
    low = quantile(hits.clip(1), n - hits + 1, tail)
    high = quantile(hits + 1, (n - hits).clip(1), tail, upper=True)
    return np.where(hits > 0, low, 0), np.where(hits < n, high, 1)
