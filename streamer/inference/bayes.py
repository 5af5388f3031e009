"""Bayes' rule over keys: which of them produced these outcomes?"""

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats


def naive_bayes(key_prior: Floats, predictive: Floats, given: Floats) -> tuple[Floats, float]:
    """P(key | outcomes) for each key, and ln P(outcomes).

    `predictive` is keys × outcomes, and `given` is how often each of those outcomes happened.
    They are taken as independent given the key. `key_prior` sums to 1 and may hold zeros.

    >>> posterior, _ = naive_bayes(np.array([0.001, 0.999]), np.array([[0.9], [0.05]]), np.ones(1))
    >>> round(float(posterior[0]), 8)
    0.01769912
    """
    with np.errstate(divide="ignore"):
        log_joint = np.log(key_prior) + np.log(predictive) @ given
    return special.softmax(log_joint), min(float(special.logsumexp(log_joint)), 0.0)
