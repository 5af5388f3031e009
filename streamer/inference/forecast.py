"""What the next n outcomes will be, allowing for what is still unknown about the rates."""

import numpy as np
from scipy import special

from streamer.inference.evidence import log_evidence
from streamer.inference.posterior import Floats


def log_probability_of_counts(a: Floats, counts: Floats) -> Floats:
    """The Dirichlet-multinomial: the evidence of one sequence, times the number of its orders.

    >>> a, counts = np.array([4.0, 2.0, 1.0]), np.array([[1.0, 1.0, 0.0]])
    >>> np.exp(log_probability_of_counts(a, counts)) * 7
    array([2.])
    """
    orders = special.gammaln(counts.sum(axis=-1) + 1) - special.gammaln(counts + 1).sum(axis=-1)
    result: Floats = np.minimum(orders + log_evidence(a, counts), 0.0)
    return result


def successes_in(n: int, a: float, b: float) -> Floats:
    """The beta-binomial: the probability of 0, 1, … n successes in the next n trials.

    >>> successes_in(2, 14, 10) * 60
    array([11., 28., 21.])
    """
    k = np.arange(n + 1.0)
    return np.exp(log_probability_of_counts(np.array([a, b]), np.stack([k, n - k], axis=1)))
