"""The amounts that a belief rests on at the end of each step."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from streamer.inference.buckets import Floats, Ints
from streamer.inference.histograms import NO_GRAIN
from streamer.inference.samples import LIGHTEST, Samples, phantoms

_CELLS_AT_ONCE = 200_000


def running_samples(each: Samples, steps: Ints, ends: range, weights: Floats) -> Iterator[Samples]:
    """A sample for each step of `ends`, some at a time, from `each` of the ascending `steps`.

    `weights[age]` falls by a constant factor, if at all. Steps that are older do not count.
    """
    buckets, columns = np.unique(each.buckets, return_inverse=True)
    weights = weights[weights > 0]
    lasts = np.searchsorted(steps, ends, side="right")
    firsts = np.searchsorted(steps, np.array(ends) - len(weights), side="right")
    depth = np.count_nonzero(weights > LIGHTEST)
    firsts = np.maximum(firsts, np.searchsorted(steps, steps[lasts - 1] - depth, side="right"))
    windows = list(zip(firsts.tolist(), lasts.tolist(), strict=True))
    cells = _running_cells(each, columns, len(buckets), steps, windows, weights)
    size = max(_CELLS_AT_ONCE // len(buckets), 1)
    for start in range(0, len(ends), size):
        some = slice(start, start + size)
        found = [_pooled(each, slice(*window), steps, weights) for window in windows[some]]
        mass, n, mean, variance, low, high, below, above, grains = np.array(found).T
        counts = np.array([next(cells) for _ in found])
        owners, places = np.nonzero(counts)
        ages = np.array(ends[some]) - steps[lasts[some] - 1]
        observations = mass * weights[np.where(mass > 0, ages, 0)]
        yield Samples(
            each.scale,
            *(observations, n, observations * mean, mean, variance, low, high),
            *phantoms(mean, below, above, low, high),
            grains.astype(np.int64),
            owners,
            buckets[places],
            counts[owners, places] * (n[owners] / mass[owners]),
        )


def _pooled(each: Samples, rows: slice, steps: Ints, weights: Floats) -> tuple[float, ...]:
    """The columns of one sample, with weights that are relative to its newest step."""
    if rows.start >= rows.stop:
        return 0, 0, 0, 0, np.inf, -np.inf, 0, 0, NO_GRAIN
    w, n, means = weights[steps[rows.stop - 1] - steps[rows]], each.effective[rows], each.mean[rows]
    lowest, highest, masses = each.lowest[rows], each.highest[rows], w * n
    mass = masses.sum()
    mean = means[-1] + masses @ (means - means[-1]) / mass
    squares = (masses - w) @ each.variance[rows] + masses @ (means - mean) ** 2
    light = masses @ w / mass
    variance = squares / (mass - light) if mass > light else 0
    below, above = (w * (mean - lowest)).max(), (w * (highest - mean)).max()
    extremes = lowest.min(), highest.max()
    return mass, mass / light, mean, variance, *extremes, below, above, each.grains[rows].min()


def _running_cells(
    each: Samples,
    columns: Ints,
    size: int,
    steps: Ints,
    windows: list[tuple[int, int]],
    weights: Floats,
) -> Iterator[Floats]:
    """Each window's weighted count in each bucket. A step is added once, and taken away once."""
    cells = [slice(*pair) for pair in pairwise(each.starts.tolist())]
    counts, holders = np.zeros(size), np.zeros(size, np.int64)
    first = last = windows[0][0]
    for start, stop in windows:
        for row in range(first, min(start, last)):
            places, weight = columns[cells[row]], weights[steps[last - 1] - steps[row]]
            counts[places] -= weight * each.counts[cells[row]]
            holders[places] -= 1
        counts[holders == 0] = 0  # what rounding left behind
        first = start
        for row in range(max(start, last), stop):
            if row > first:
                counts *= weights[steps[row] - steps[row - 1]]
            counts[columns[cells[row]]] += each.counts[cells[row]]
            holders[columns[cells[row]]] += 1
        last = stop
        yield counts.clip(0)
