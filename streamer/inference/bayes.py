"""Bayes' rule over keys: which of them produced these outcomes?"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats
from streamer.inference.sparse import Indices, SparseCounts

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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


def log_odds_of_items(
    key_prior: Floats, prior: Floats, cells: SparseCounts, given: "csr_array"
) -> tuple[Indices, Floats]:
    """`naive_bayes` for each row of `given`: its likeliest key, and ln(P / (1 − P)) for each key.

    Long texts have probabilities that round to 1 and would tie. Their log odds keep the order.
    """
    from scipy.sparse import csr_array

    lift = np.log1p(cells.n / prior[cells.outcome]), (cells.outcome, cells.key)
    log_joint = (given @ csr_array(lift, shape=(len(prior), len(key_prior)))).toarray()
    log_joint -= np.outer(given.sum(axis=1), np.log(prior.sum() + cells.summed(cells.key)))
    with np.errstate(divide="ignore"):
        log_joint += np.log(key_prior)
        best = log_joint.argmax(axis=1)
        at_best = np.arange(len(best)), best
        log_joint -= log_joint[at_best][:, None]
        log_joint[at_best] = -np.inf
        rest = special.logsumexp(log_joint, axis=1)
    log_joint -= np.log1p(np.exp(rest)[:, None] - np.exp(log_joint))
    log_joint[at_best] = -rest
    return best, log_joint
