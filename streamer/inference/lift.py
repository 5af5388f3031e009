"""The credible interval of a relative lift, rate / baseline − 1, for independent Beta rates.

Of the two, call W the wider on the log scale and N the narrower. Then P(W/N ≤ r) = E[F_W(r·N)] has
a smooth integrand over N's quantiles, and a bracketed search finds the r of each tail. With
plenty of data the log ratio is nearly normal, and its cumulants give the same answer at once.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats
from streamer.inference.quantiles import cornish_fisher, distribution, log_gamma_cumulants, quantile

# The tanh-sinh rule on (0, 1), which is untroubled by a quantile function's steep ends.
_STEPS = np.linspace(-2.5, 2.5, 21)
NODES = special.expit(np.pi * np.sinh(_STEPS))
WEIGHTS = NODES * (1 - NODES) * np.cosh(_STEPS)
WEIGHTS /= WEIGHTS.sum()

PLENTY = 500  # successes and failures in every key, from which the cumulants suffice
TINY = 1e-100  # a baseline that may well be under this leaves the lift without a bound


def lift_intervals(a: Floats, b: Floats, level: float) -> list[tuple[float, float] | None]:
    """For each Beta(a, b) after the first, the equal-tailed interval of its lift over the first.

    None where the first rate may be as good as 0, which takes a tiny prior and no successes.

    >>> np.round(lift_intervals(np.ones(2), np.ones(2), 0.5), 4)  # two uniform rates
    array([[-0.5,  1. ]])
    """
    tail = max((1 - level) / 2, 1e-12)
    if min(a.min(), b.min()) >= PLENTY:
        log_ratios = _by_cumulants(a, b, tail)
    elif quantile(a[:1], b[:1], tail / 2)[0] < TINY:
        return [None] * (len(a) - 1)
    else:
        log_ratios = _by_quadrature(a, b, tail)
    return [(low, high) for low, high in np.expm1(log_ratios).tolist()]


def _by_cumulants(a: Floats, b: Floats, tail: float) -> Floats:
    # Gamma(a) is the product of the rate and an independent Gamma(a + b).
    log_rate = (log_gamma_cumulants(a) - log_gamma_cumulants(a + b))[:, :, None]
    mean, deviation, correction = cornish_fisher(log_rate[:, 1:], log_rate[:, :1])
    z = special.ndtri(tail) * np.array([1, -1])
    result: Floats = mean + deviation * (z + correction(z))
    return result


def _by_quadrature(a: Floats, b: Floats, tail: float) -> Floats:
    spread = b / (a + b) * (1 + 1 / a) / a  # about the variance of the log rate
    others = np.arange(1, len(a))
    wider = spread[1:] >= spread[0]
    wide, narrow = np.where(wider, others, 0), np.where(wider, 0, others)
    wide, narrow = wide.repeat(2), narrow.repeat(2)
    below = np.tile([tail, 1 - tail], len(others))
    log_ratio = _log_ratio_quantile(a[wide], b[wide], a[narrow], b[narrow], below).reshape(-1, 2)
    return np.sort(np.where(wider[:, None], log_ratio, -log_ratio))


def _log_ratio_quantile(wa: Floats, wb: Floats, na: Floats, nb: Floats, p: Floats) -> Floats:
    """For each row, the d at which P(log W − log N ≤ d) = p."""
    wa, wb, na, nb = wa[:, None], wb[:, None], na[:, None], nb[:, None]
    # If W is under its √p point and N over its 1 − √p point, which has probability p, then the
    # ratio is under theirs; and likewise from the other side.
    marks = np.stack([1 - np.sqrt(1 - p), np.sqrt(p), p, np.full_like(p, 0.5)], axis=1)
    w, n = _log(quantile(wa, wb, marks)), _log(quantile(na, nb, marks, upper=True))
    low, high, _, middle = (w - n).T
    # The first guess adds the two margins in quadrature, as for normals.
    margin = np.hypot(w[:, 2] - w[:, 3], n[:, 2] - n[:, 3])
    guess = (middle + np.copysign(margin, p - 0.5)).clip(low, high)

    whole = quantile(na, nb, NODES)
    wide_below, target = distribution(wa, wb), _probit(p)

    def excess(d: Floats) -> Floats:
        ratio = np.exp(d)[:, None]
        points, share = whole, np.ones_like(ratio)
        # F_W has a corner where r·N reaches 1, so the rule must stop there.
        cut = (ratio * whole[:, -1:] > 1)[:, 0]
        if cut.any():
            points = whole.copy()
            share[cut] = distribution(na[cut], nb[cut])(1 / ratio[cut])
            points[cut] = quantile(na[cut], nb[cut], share[cut] * NODES)
        above = share[:, 0] * (1 - wide_below(np.minimum(ratio * points, 1)) @ WEIGHTS)
        return _probit(1 - above) - target

    return _root(excess, guess, low, high)


def _root(rising: Callable[[Floats], Floats], x: Floats, low: Floats, high: Floats) -> Floats:
    """Where each row of a rising function crosses 0: the secant method, kept inside a bracket."""
    last = x + ((low + high) / 2 - x) / 16
    f_last = rising(last)
    low, high = np.where(f_last <= 0, last, low), np.where(f_last >= 0, last, high)
    for _ in range(40):
        f = rising(x)
        low = np.where(f <= 0, np.maximum(low, x), low)
        high = np.where(f >= 0, np.minimum(high, x), high)
        with np.errstate(all="ignore"):
            secant = x - f * (x - last) / (f - f_last)
        sound = (low <= secant) & (secant <= high)
        close = (np.abs(f) < 1e-4) | (high - low < 1e-14)
        last, f_last = x, f
        x = np.where(sound, secant, np.where(close, x, (low + high) / 2))
        if close.all():
            break
    return x


def _probit(p: Floats) -> Floats:
    """The scale on which a distribution function is nearly straight."""
    result: Floats = special.ndtri(np.clip(p, 1e-16, 1 - 1e-16))
    return result


def _log(x: Floats) -> Floats:
    return np.log(np.maximum(x, TINY**2))
