"""Evidence that two rates differ, in a form that stays honest however often it is looked at.

It is a mixture sequential probability ratio test on the log odds ratio. Under equal rates the ratio
is (to a close approximation) a martingale, so by Ville's inequality it ever reaches 1/α with
probability at most α. It reads counts alone: no prior can talk it into a winner.
"""

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats

ALPHA = 0.05

# The log odds ratios worth looking for: a mixture of normals about 0 with these deviations. Most
# weight is on lifts of a few percent, which are the usual ones and the hardest to see. A large lift
# soon outweighs its small share.
SCALES = np.array([0.06, 0.3, 1.5])
SHARES = np.array([0.7, 0.2, 0.1])


def log_ratio(s1: Floats, f1: Floats, s2: Floats, f2: Floats) -> Floats:
    """The log mixture likelihood ratio, from successes and failures, of "they differ" to "equal".

    With the likelihood-ratio statistic G, the information V and r = scale² · V, each scale gives
    exp(G/2 · r/(1 + r)) / √(1 + r). G, unlike a squared z-score, is not inflated by rare events.
    """
    n1, n2, successes, failures = s1 + f1, s2 + f2, s1 + s2, f1 + f2
    with np.errstate(all="ignore"):
        n = n1 + n2
        rate, rest = successes / n, failures / n
        surplus = s1 * (f2 / n) - s2 * (f1 / n)  # the first key's successes, less those expected
        half_g = (
            _cell(s1, surplus / (n1 * rate))
            + _cell(f1, -surplus / (n1 * rest))
            + _cell(s2, -surplus / (n2 * rate))
            + _cell(f2, surplus / (n2 * rest))
        )
        information = n1 * (n2 / n) * rate * rest
        r = information[..., None] * SCALES**2
        terms = half_g[..., None] * r / (1 + r) - np.log1p(r) / 2 + np.log(SHARES)
        return np.where(information > 1e-12, np.logaddexp.reduce(terms, axis=-1), 0.0)


def leader(successes: Floats, failures: Floats) -> tuple[Floats, Floats]:
    """The place of the highest observed rate, and its p-value against the rival hardest to beat.

    Keys run along the last axis. A winner must beat every rival at the same look, so more keys need
    no further correction.

    >>> place, p = leader(np.array([8502.0, 8279.0]), np.array([36198.0, 37210.0]))
    >>> int(place), bool(p <= ALPHA)
    (0, True)
    """
    trials = successes + failures
    first = (successes / np.where(trials > 0, trials, 1)).argmax(axis=-1, keepdims=True)
    ratios = log_ratio(
        np.take_along_axis(successes, first, -1),
        np.take_along_axis(failures, first, -1),
        successes,
        failures,
    )
    np.put_along_axis(ratios, first, np.inf, -1)
    return first[..., 0], np.exp(-np.maximum(ratios.min(axis=-1), 0))


def _cell(observed: Floats, relative_surplus: Floats) -> Floats:
    """observed · log(observed / expected), in a form that keeps its digits at huge counts."""
    result: Floats = special.xlog1py(observed, np.maximum(relative_surplus, -1 + 1e-16))
    return result
