"""Which of several Beta rates is the highest, and what picking each one risks, by quadrature.

With densities f and distribution functions F,

    P(i is best) = ∫ f_i ∏_{j≠i} F_j        loss(i) = E[max − rate_i] = ∫ F_i (1 − ∏_{j≠i} F_j) dx

Both are integrated over the log odds, where every Beta is smooth and has one peak, on one mesh of
Gauss–Legendre panels. Each F comes from integrating f on the same mesh, so nothing needs the
incomplete beta function and the cost does not grow with the counts.
"""

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from streamer.inference.posterior import Floats

NODES, WEIGHTS = legendre.leggauss(16)
# Takes a function's values at the nodes to its integral from the panel's start up to each node.
RUNNING = legendre.legval(
    NODES, legendre.legint(np.linalg.inv(legendre.legvander(NODES, 15)), lbnd=-1)
)

# Panel edges, in deviations from a key's centre: even over a bell, then ever wider, because the
# tail of a pseudo-count of 1e-9 runs on for 1e10 of them.
_REACH = np.concatenate([np.arange(0, 6, 1.5), 6 * 1.6 ** np.arange(52)])
OFFSETS = np.concatenate([-_REACH[:0:-1], _REACH])
SPACING = np.gradient(OFFSETS)
NEGLIGIBLE = -32  # the log density, below the peak's, at which a tail ends


def best_and_loss(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """For each Beta(a, b): the probability that it is the highest, and its expected shortfall.

    To seek the lowest rate, swap a and b.

    >>> best_and_loss(np.array([2.0, 1.0]), np.array([1.0, 2.0]))  # 1/1 against 0/1
    (array([0.83333333, 0.16666667]), array([0.03333333, 0.36666667]))
    """
    # A uniform rate is added so that the mesh also resolves dx, which is its density.
    edges = panel_edges(np.append(a, 1.0), np.append(b, 1.0))
    edges, uniform = edges[:-1], edges[-1]
    # A key that lies wholly under another has no chance, and no bearing on the rest.
    live = edges[:, -1] > edges[:, 0].max()
    mesh = np.unique(np.append(edges[live], uniform).clip(edges[live].min(), edges.max()))

    p_best, rate = np.zeros(len(a)), a / (a + b)
    p_best[live], live_loss = _integrate(a[live], b[live], mesh)
    loss = np.maximum(live_loss[0] + rate[live][0] - rate, 0)
    loss[live] = live_loss
    return p_best, loss


def _integrate(a: Floats, b: Floats, edges: Floats) -> tuple[Floats, Floats]:
    half = np.diff(edges)[:, None] / 2
    t = edges[:-1, None] + half * (NODES + 1)

    density = np.exp(log_density(a[:, None, None], b[:, None, None], t)) * half
    panels = density @ WEIGHTS
    through = panels.cumsum(axis=1)
    total = through[:, -1, None, None]
    below = np.clip(((through - panels)[:, :, None] + density @ RUNNING) / total, 0, 1)
    rest_below = product_of_others(below)

    p_best = ((density / total * rest_below) @ WEIGHTS).sum(axis=1)
    dx = special.expit(t) * special.expit(-t) * half
    loss = ((below * (1 - rest_below) * dx) @ WEIGHTS).sum(axis=1)
    return p_best / p_best.sum(), loss


def log_density(a: Floats, b: Floats, t: Floats) -> Floats:
    """The log density of the log odds t, less that at its peak, log(a/b).

    Written in the distance from the peak, since a·log x + b·log(1 − x) loses every digit at 1e15.
    """
    smaller, total = np.minimum(a, b), a + b
    away = (t - np.log(a / b)) * np.where(a <= b, 1, -1)
    near = np.minimum(away, 600)  # past this e^away would overflow, and the tail is a straight line
    result: Floats = (
        smaller * near
        - total * np.log1p(smaller / total * np.expm1(near))
        - np.maximum(a, b) * (away - near)
    )
    return result


def panel_edges(a: Floats, b: Floats) -> Floats:
    """A row of panel edges for each key, from where its mass begins to where it ends."""
    a, b = a[:, None], b[:, None]
    # Under 1, a pseudo-count lengthens a tail but leaves the shoulder where it is.
    firm_a, firm_b = np.maximum(a, 1), np.maximum(b, 1)
    deviation = np.sqrt(1 / firm_a + 1 / firm_b)
    points = np.log(firm_a / firm_b) + deviation * OFFSETS
    # Rounding to a power of two makes similar keys share their edges.
    grid = np.exp2(np.floor(np.log2(deviation * SPACING)))
    points = np.round(points / grid) * grid
    beyond = log_density(a, b, points) < NEGLIGIBLE
    start = np.where(beyond & (OFFSETS < 0), points, points[:, :1]).max(axis=1, keepdims=True)
    end = np.where(beyond & (OFFSETS > 0), points, points[:, -1:]).min(axis=1, keepdims=True)
    result: Floats = points.clip(start, end)
    return result


def product_of_others(factors: Floats) -> Floats:
    """For each row, the product of all the other rows; no division, as some are 0."""
    result = np.ones_like(factors)
    np.cumprod(factors[:-1], axis=0, out=result[1:])
    result[:-1] *= np.cumprod(factors[:0:-1], axis=0)[::-1]
    return result
