"""Beta quantiles and probabilities that stay right and quick at any count.

SciPy's are used for modest counts. Beyond those it can be wrong (it doubles the 2.5% point of
Beta(1000, 1e9)) and slow (milliseconds at 1e14), just where two expansions become all but exact.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats: TypeAlias = NDArray[np.float64]
Expansion: TypeAlias = tuple[Floats, Floats, Callable[[Floats], Floats]]

MODEST = 3e4  # below this in both a and b, SciPy is used as it is
LOPSIDED = 300  # from this ratio of a to b, the Beta is a Gamma
BELL = 1e5  # from this in both a and b, the log odds are nearly normal

# A row for each power of z; a column for each of κ₃, κ₄, κ₃², κ₅, κ₃κ₄ and κ₃³.
CORNISH_FISHER = np.array(
    [
        [-1 / 6, 0, 0, 1 / 40, -1 / 12, 17 / 324],
        [0, -1 / 8, 5 / 36, 0, 0, 0],
        [1 / 6, 0, 0, -1 / 20, 5 / 24, -53 / 324],
        [0, 1 / 24, -1 / 18, 0, 0, 0],
        [0, 0, 0, 1 / 120, -1 / 24, 1 / 27],
    ]
)


def quantile(a: Floats, b: Floats, tail: Floats | float, *, upper: bool = False) -> Floats:
    """The point of each Beta(a, b) with probability `tail` below it, or above it if `upper`.

    >>> round(float(quantile(np.array([1e11]), np.array([1e13]), 0.005, upper=True)[0]), 8)
    0.00990107
    """
    larger = np.maximum(a, b)
    if larger.max(initial=0) < MODEST:
        return _modest_quantile(a, b, tail, upper)

    a, b, larger, tails = np.broadcast_arrays(a, b, larger, tail)
    smaller = np.minimum(a, b)
    bell = smaller >= BELL
    lopsided = ~bell & (larger >= np.maximum(MODEST, LOPSIDED * smaller))
    regimes: list[tuple[NDArray[np.bool_], Callable[[Floats, Floats, Floats], Floats]]] = [
        (bell, lambda a, b, p: _bell_quantile(a, b, special.ndtri(p) * (-1 if upper else 1))),
        (lopsided & (a < b), lambda a, b, p: -np.expm1(-_rare_quantile(a, b, p, upper))),
        (lopsided & (a > b), lambda a, b, p: np.exp(-_rare_quantile(b, a, p, not upper))),
        (~bell & ~lopsided, lambda a, b, p: _modest_quantile(a, b, p, upper)),
    ]
    result = np.empty(a.shape)
    for where, formula in regimes:
        if where.any():
            result[where] = formula(a[where], b[where], tails[where])
    return result


def distribution(a: Floats, b: Floats) -> Callable[[Floats], Floats]:
    """The function that gives the probability of each Beta(a, b) below x.

    >>> distribution(np.array([2.0, 1e15]), np.array([1.0, 1e15]))(np.array([0.5, 0.5]))
    array([0.25, 0.5 ])
    """
    bell = np.minimum(a, b) >= BELL
    if not bell.any():
        return partial(special.betainc, a, b)
    mean, deviation, correction = _log_odds(np.where(bell, a, BELL), np.where(bell, b, BELL))
    modest_a, modest_b = np.where(bell, 1, a), np.where(bell, 1, b)

    def below(x: Floats) -> Floats:
        z = standard = ((special.logit(x) - mean) / deviation).clip(-40, 40)
        for _ in range(4):  # each round gains over two digits
            z = standard - correction(z)
        result: Floats = np.where(bell, special.ndtr(z), special.betainc(modest_a, modest_b, x))
        return result

    return below


def _modest_quantile(a: Floats, b: Floats, tail: Floats | float, upper: bool) -> Floats:
    x: Floats = (special.betainccinv if upper else special.betaincinv)(a, b, tail)
    if np.isnan(x.sum()):  # SciPy gives up on some far tails of tiny pseudo-counts
        a, b, tails, lost = np.broadcast_arrays(a, b, tail, np.isnan(x))
        x[lost] = _bisect(a[lost], b[lost], tails[lost], upper)
    return x


def _bisect(a: Floats, b: Floats, tail: Floats, upper: bool) -> Floats:
    log_odds = np.zeros(len(a))
    for step in 512 * 0.5 ** np.arange(60):
        x = special.expit(log_odds)
        is_short = special.betaincc(a, b, x) > tail if upper else special.betainc(a, b, x) < tail
        log_odds += np.where(is_short, step, -step)
    result: Floats = special.expit(log_odds)
    return result


def _rare_quantile(a: Floats, b: Floats, tail: Floats, upper: bool) -> Floats:
    """−log(1 − x) at the quantile, for b ≫ a: a Gamma(a) quantile, off by the order of (a/b)⁴."""
    gamma = (special.gammainccinv if upper else special.gammaincinv)(a, tail)
    rate = b + (a - 1) / 2
    gamma = np.minimum(gamma, 800 * rate)  # a tail of exactly 0 or 1 makes it infinite
    result: Floats = gamma / rate * (1 + (a - 1) * (a + 1 + gamma) / (24 * rate**2))
    return result


def _bell_quantile(a: Floats, b: Floats, z: Floats) -> Floats:
    mean, deviation, correction = _log_odds(a, b)
    z = z.clip(-40, 40)  # a tail of exactly 0 or 1 has an infinite z
    result: Floats = special.expit(mean + deviation * (z + correction(z)))
    return result


def _log_odds(a: Floats, b: Floats) -> Expansion:
    return cornish_fisher(log_gamma_cumulants(a), log_gamma_cumulants(b))


def log_gamma_cumulants(a: Floats) -> Floats:
    """The first five cumulants of log Gamma(a), along a new first axis: polygammas, for large a."""
    u = 1 / (a - 0.5)
    u2 = u * u
    return np.array([u2 / 24 - np.log(u), u - u * u2 / 12, -u2, 2 * u * u2, -6 * u2 * u2])


def cornish_fisher(x: Floats, y: Floats) -> Expansion:
    """Quantiles of X − Y, from the cumulants of each: mean + deviation · (z + correction(z))."""
    variance = x[1] + y[1]
    deviation = np.sqrt(variance)
    k3 = (x[2] - y[2]) / (variance * deviation)
    k4 = (x[3] + y[3]) / variance**2
    k5 = (x[4] - y[4]) / (variance**2 * deviation)
    terms = np.array([k3, k4, k3 * k3, k5, k3 * k4, k3 * k3 * k3])
    c0, c1, c2, c3, c4 = (CORNISH_FISHER @ terms.reshape(6, -1)).reshape(5, *k3.shape)
    return x[0] - y[0], deviation, lambda z: c0 + z * (c1 + z * (c2 + z * (c3 + z * c4)))
