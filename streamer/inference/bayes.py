"""Bayes' rule over keys: which of them produced these outcomes?"""

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats
from streamer.inference.sparse import SparseCounts


def marginal(key_prior: Floats, prior: Floats, cells: SparseCounts) -> Floats:
    """P(outcome) = Σ P(key) P(outcome | key), for every outcome, without filling in the zeros."""
    weight = key_prior / (prior.sum() + cells.summed(cells.key))
    from_counts = np.bincount(cells.outcome, weight[cells.key] * cells.n, len(prior))
    result: Floats = np.minimum(from_counts + prior * weight.sum(), 1.0)
    return result


def naive_bayes(
    key_prior: Floats, prior: Floats, cells: SparseCounts, given: Floats
) -> tuple[Floats, float]:
    """P(key | outcomes) for each key, and ln P(outcomes), where `given` counts each outcome.

    Outcomes are independent given the key, and each has the key's predictive probability,
    (prior + n) / total = prior · (1 + n / prior) / total. `key_prior` may hold zeros.
    """
    lift = given[cells.outcome] * np.log1p(cells.n / prior[cells.outcome])
    totals = prior.sum() + cells.summed(cells.key)
    log_likelihood = (
        np.bincount(cells.key, lift) + given @ np.log(prior) - given.sum() * np.log(totals)
    )
    with np.errstate(divide="ignore"):
        log_joint = np.log(key_prior) + log_likelihood
    return special.softmax(log_joint), min(float(special.logsumexp(log_joint)), 0.0)
