"""How probable the data were: at the best single rate, and averaged over the prior."""

import numpy as np

from streamer.inference.log_gamma import log_ratio, rest, stirling_error
from streamer.inference.posterior import Floats


def log_evidence(prior: Floats, counts: Floats) -> Floats:
    """ln P(one sequence with these counts) = ln B(prior + counts) − ln B(prior).

    Outcomes run along the last axis, and the other axes broadcast. Counts may be fractional.
    Outcomes with no counts may be merged into one that has the sum of their priors.

    >>> round(1 / float(np.exp(log_evidence(np.ones(2), np.array([4.0, 6.0])))))
    2310
    """
    a, n = prior, counts
    x = a + n
    a_rest, n_rest = rest(a), rest(n)
    a_sum, n_sum = a.sum(axis=-1, keepdims=True), n.sum(axis=-1, keepdims=True)
    x_sum = a_sum + n_sum
    # Stirling's formula for each Γ, regrouped so that no term is much larger than the result.
    fit = -n * np.log1p((a_rest + n_rest) / x)
    pull = a * log_ratio(x * a_sum, a * x_sum, n * a_rest - a * n_rest)
    result: Floats = (fit + pull + _width(a, n)).sum(axis=-1) - _width(a_sum, n_sum)[..., 0]
    return np.minimum(result, 0.0)


def _width(a: Floats, n: Floats) -> Floats:
    return stirling_error(a + n) - stirling_error(a) - 0.5 * np.log1p(n / a)


def log_likelihood(counts: Floats) -> float:
    """ln P(one sequence with these counts) at the MLE: Σ n ln(n / Σn).

    >>> round(log_likelihood(np.array([4.0, 6.0])), 7)
    -6.7301167
    """
    seen = counts[counts > 0]
    total = seen.sum()
    # A decayed count can be so small that its share underflows; it then adds nothing.
    logs = log_ratio(seen, total, -rest(seen))
    return float(seen @ np.where(np.isfinite(logs), logs, 0)) + 0.0
