"""The counts that a belief rests on at the end of each step."""

import numpy as np

from streamer.inference.posterior import Floats

_NEGLIGIBLE = 1e-100  # lighter steps are lost beside any prior, and their products are slow


def running_counts(counts: Floats, weights: Floats) -> Floats:
    """For each step of steps × outcomes, Σ weights[age] × the counts of that age.

    A convolution only adds, so whole counts stay exact, and a huge step that leaves a rolling
    window leaves no rounding error behind.

    >>> running_counts(np.array([[4.0], [0.0], [1.0]]), np.array([1, 0.5])).ravel()
    array([4., 2., 1.])
    """
    if len(weights) >= len(counts) and weights[-1] == 1:
        return counts.cumsum(axis=0)
    kernel, result = weights[weights > _NEGLIGIBLE], np.empty_like(counts)
    for outcome, column in enumerate(counts.T):
        result[:, outcome] = np.convolve(column, kernel)[: len(counts)]
    return result
