"""Beta distributions for tests: extreme ones to try, and an mpmath oracle to judge by."""

import mpmath
import numpy as np
from hypothesis import strategies as st

priors = st.sampled_from([1e-9, 1e-4, 0.5, 1.0, 10.0, 1e6, 1e12])
counts = st.one_of(
    st.integers(0, 20).map(float),
    st.floats(-3, 15.6).map(lambda power: 10**power),  # fractional, as under a half-life
    st.sampled_from([999.0, 2.0**52]),
)


def floats(*values):
    return np.array(values, dtype=float)


@st.composite
def arms(draw, most=5):
    """Pseudo-counts a and b of two or more keys that share a prior."""
    size = draw(st.integers(2, most))
    some = st.lists(counts, min_size=size, max_size=size).map(np.array)
    return draw(priors) + draw(some), draw(priors) + draw(some)


@mpmath.workdps(40)
def beta_below(a, b, x):
    """P(Beta(a, b) ≤ x) at any counts, where mpmath's own betainc would not converge."""
    a, b, x = mpmath.mpf(a), mpmath.mpf(b), mpmath.mpf(x)
    if x <= 0 or x >= 1:
        return mpmath.mpf(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_below(b, a, 1 - x)
    front = mpmath.exp(a * mpmath.log(x) + b * mpmath.log1p(-x) - mpmath.log(mpmath.beta(a, b)))
    if a < 1e4:
        total, term, n = 0, mpmath.mpf(1), 0
        while term > total * 1e-25:
            total, term, n = total + term, term * (a + b + n) / (a + 1 + n) * x, n + 1
        return front * total / a

    def density(t):  # of log x − t, relative to that at t = 0
        return mpmath.exp(-a * t + (b - 1) * mpmath.log1p(-x * mpmath.expm1(-t) / (1 - x)))

    width = mpmath.sqrt((b + 1) / (a * (a + b)))
    edges = [width * step for step in (0, 1, 3, 7, 15, 60)]
    return front / (1 - x) * mpmath.quad(density, edges, method="gauss-legendre", maxdegree=4)
