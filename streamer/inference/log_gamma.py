"""Pieces of log-gamma arithmetic that keep their digits from 1e-9 to 2^53.

ln Γ(10^12) is near 3e13, so a difference of two such values is only right to 0.004. Formulas
built on these pieces cancel the large terms on paper instead.
"""

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats

HALF_LOG_TWO_PI = 0.5 * float(np.log(2 * np.pi))


def stirling_error(x: Floats) -> Floats:
    """ln Γ(x) − ((x − ½) ln x − x + ½ ln 2π), which falls off as 1/(12x)."""
    x = np.asarray(x)
    inverse = 1 / np.maximum(x, 30.0)
    square = inverse * inverse
    error = np.asarray(
        inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    )
    is_small = x < 30
    small = x[is_small]
    error[is_small] = (
        special.gammaln(small) - (small - 0.5) * np.log(small) + small - HALF_LOG_TWO_PI
    )
    return error


def log_ratio(top: Floats, bottom: Floats, difference: Floats) -> Floats:
    """ln(top / bottom), given top − bottom worked out without cancellation. −∞ where top is 0."""
    with np.errstate(divide="ignore"):
        near = np.log1p(np.maximum(difference / bottom, -0.5))
        return np.where(2 * top > bottom, near, np.log(top / bottom))


def rest(x: Floats) -> Floats:
    """For each entry, the sum of the others along the last axis, even if it dwarfs them."""
    if x.shape[-1] == 2:
        return x[..., ::-1]
    total: Floats = x.sum(axis=-1, keepdims=True)
    dominant = x > 0.75 * total
    if not np.count_nonzero(dominant):
        return total - x
    return np.where(dominant, np.where(dominant, 0, x).sum(axis=-1, keepdims=True), total - x)
