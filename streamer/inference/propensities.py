"""How likely Thompson sampling is to pick each key: that its rate is among the k highest.

    P(i is picked) = ∫ f_i(t) · P(fewer than k other rates are above t) dt

It uses the mesh of `best.py`, but goes from the top down and stops once k rates are surely above.
So it needs little memory, and among many keys it visits only the few panels where the best lie.
"""

import numpy as np

from streamer.inference.best import NODES, RUNNING, WEIGHTS, log_density, panel_edges
from streamer.inference.log_gamma import HALF_LOG_TWO_PI, stirling_error
from streamer.inference.posterior import Floats

_AT_ONCE = 50_000  # keys × nodes in one go
_KEYS_AT_ONCE = 500
_NOTHING = 1e-14


def propensities(a: Floats, b: Floats, pick: int = 1) -> Floats:
    """For each Beta(a, b), the probability that it is among the `pick` highest. They sum to `pick`.

    >>> propensities(np.array([1.0, 2.0, 7.0]), np.ones(3))
    array([0.1, 0.2, 0.7])
    """
    if pick == len(a):
        return np.ones(pick)
    if pick > 1:
        found = _integrated(a, b, np.ones(len(a)), pick)
    else:  # most of a large model's keys have the same few counts
        alike, which, copies = np.unique(a + 1j * b, return_inverse=True, return_counts=True)
        found = _integrated(alike.real.copy(), alike.imag.copy(), copies.astype(float), 1)[which]
    result: Floats = np.minimum(found * (pick / found.sum()), 1)
    return result


def _integrated(a: Floats, b: Floats, copies: Floats, pick: int) -> Floats:
    ends, mesh = _mesh(a, b, pick)
    log_peak = np.log(a * b / (a + b)) / 2 - HALF_LOG_TWO_PI
    log_peak += stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    found, passed = np.zeros(len(a)), np.zeros(len(a))
    panels = max(_AT_ONCE // (len(NODES) * int((ends > mesh[-1]).sum())), 1)
    for first in range(0, len(mesh) - 1, panels):
        edges = mesh[first : first + panels + 1]
        keys = np.flatnonzero(ends > edges[-1])
        half = np.diff(edges)[:, None] / 2
        t, each = edges[:-1, None] + half * (NODES + 1), (keys, None, None)
        density = np.exp(log_density(a[each], b[each], t) + log_peak[each]) * -half
        within = density @ WEIGHTS
        through = passed[keys, None] + within.cumsum(axis=1)
        above = np.clip((through - within)[:, :, None] + density @ RUNNING, 0, 1)
        above, passed[keys] = above.reshape(len(keys), -1), through[:, -1]
        room = _none_above(above, copies[keys]) if pick == 1 else _few_above(above, pick)
        found[keys] += ((density * WEIGHTS).reshape(room.shape) * room).sum(axis=1)
        if room[:, -1].max() < _NOTHING:
            break
    return found


def _mesh(a: Floats, b: Floats, pick: int) -> tuple[Floats, Floats]:
    """Where each key's mass ends; and falling edges, down to where `pick` keys are surely above."""
    starts, ends, points = np.full(pick, -np.inf), [], []
    for first in range(0, len(a), _KEYS_AT_ONCE):
        edges = panel_edges(a[first : first + _KEYS_AT_ONCE], b[first : first + _KEYS_AT_ONCE])
        starts = np.sort(np.append(starts, edges[:, 0]))[-pick:]
        ends.append(edges[:, -1].copy())
        points.append(np.unique(edges[edges >= starts[0]]))
    mesh = np.unique(np.concatenate(points))
    return np.concatenate(ends), mesh[mesh >= starts[0]][::-1]


def _none_above(above: Floats, copies: Floats) -> Floats:
    """For each key and node, the probability that no other key is above the node."""
    log_below = np.log1p(-np.minimum(above, 1 - 2**-53))
    result: Floats = np.exp(copies @ log_below - log_below)
    return result


def _few_above(above: Floats, pick: int) -> Floats:
    """For each key and node, the probability that fewer than `pick` other keys are above it."""
    exactly, at_most = np.zeros((pick, above.shape[1])), np.ones((pick, above.shape[1]))
    exactly[0] = 1
    earlier = []
    for chance in above:
        earlier.append(exactly)
        exactly = _with_one_more(exactly, chance)
    result = np.empty_like(above)
    for key in reversed(range(len(above))):
        result[key] = (earlier.pop() * at_most[::-1]).sum(axis=0)
        at_most = _with_one_more(at_most, above[key])
    return result


def _with_one_more(counted: Floats, chance: Floats) -> Floats:
    """Row n has the probability of n keys, or of at most n. One more key counts by this chance."""
    result = counted * (1 - chance)
    result[1:] += counted[:-1] * chance
    return result
