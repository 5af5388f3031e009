"""Random draws from a posterior. The same generator state gives the same draws."""

import numpy as np
from scipy import special

from streamer.inference.posterior import Floats


def dirichlet(a: Floats, size: int, rng: np.random.Generator) -> Floats:
    """`size` draws from Dirichlet(a), one a row. Each is finite and sums to 1, however small a is.

    >>> dirichlet(np.full(4, 1e-4), 2, np.random.default_rng(0)).sum(axis=1)
    array([1., 1.])
    """
    draws: Floats = special.softmax(_log_gamma(a, size, rng), axis=-1)
    return draws


def beta_log_odds(a: Floats, b: Floats, size: int, rng: np.random.Generator) -> Floats:
    """ln(p / (1 − p)) for `size` draws p from each Beta(a, b), one draw of them all in a row.

    Compare these, not p: under a tiny prior most p round to exactly 0 or 1, and would tie.
    `scipy.special.expit` gives p.
    """
    return _log_gamma(a, size, rng) - _log_gamma(b, size, rng)


def _log_gamma(a: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Gamma(a) is Gamma(a + 1) · U^(1/a), whose logarithm survives where the draw underflows."""
    shape = (size, *a.shape)
    return np.log(rng.standard_gamma(a + 1, shape)) - rng.standard_exponential(shape) / a
