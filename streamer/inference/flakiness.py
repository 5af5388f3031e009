"""Whether a test fails at random, or only while it is broken: a hidden Markov model.

Before each run a working test breaks, or a broken one is mended, with some small chance. A broken
test fails. A working one fails at its flake rate, which is 0 unless it is flaky. So failures that
come together cost one breakage, and failures that come apart cost one each, or a flake rate.

The order of the runs within a step is not kept, so the likelihood sums over all orders.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from streamer.inference.posterior import Floats

# The priors, as {chance in one run: weight}. They were chosen by judgement, and not fitted to data.
BREAKS = {0.001: 0.9, 0.01: 0.1}
MENDS = {0.5: 0.5, 0.1: 0.3, 0.02: 0.2}
FLAKES = {0: 0.95, **dict.fromkeys([0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5], 0.05 / 8)}

MOST_RUNS = 64
"""A step with more is taken as one with this many, and the same share of failures."""

_BREAK, _MEND, _FLAKE = (g.ravel() for g in np.meshgrid(*map(list, (BREAKS, MENDS, FLAKES))))
_WEIGHT = np.prod(np.meshgrid(*(list(p.values()) for p in (BREAKS, MENDS, FLAKES))), axis=0).ravel()


class Diagnosis(NamedTuple):
    flaky: float
    """The probability that it can fail while it is not broken."""
    broken: float
    """The probability that it was broken at its last run."""


def diagnose(steps: Sequence[tuple[int, int]], has_flaked: bool = False) -> Diagnosis:
    """From the runs and failures of each step, in order. `has_flaked`: a rerun has proved it.

    >>> together, apart = [(20, 0), (3, 3), (20, 0)], [(10, 1), (10, 0), (10, 1), (13, 1)]
    >>> diagnose(together).flaky < 0.05, diagnose(apart).flaky > 0.95
    (True, True)
    """
    weight = _WEIGHT * (_FLAKE > 0) if has_flaked else _WEIGHT
    # By hypothesis, the chance of working and of being broken. It starts as the chain settles.
    state = (np.stack([_MEND, _BREAK], axis=1) * (weight / (_MEND + _BREAK))[:, None])[:, None]
    for runs, failures in _joined(steps):
        state = state @ _step(runs, failures)
        state /= state.sum()
    flaky = 1.0 if has_flaked else state[_FLAKE > 0].sum()
    return Diagnosis(min(float(flaky), 1.0), min(float(state[..., 1].sum()), 1.0))


def _joined(steps: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Steps without a failure are as good as one, and most steps have none."""
    joined: list[tuple[int, int]] = []
    for runs, failures in steps:
        if runs > MOST_RUNS:
            share = round(failures * MOST_RUNS / runs)
            runs, failures = MOST_RUNS, min(max(share, failures > 0), MOST_RUNS - (failures < runs))
        if joined and not failures and not joined[-1][1] and joined[-1][0] + runs <= MOST_RUNS:
            runs += joined.pop()[0]
        joined.append((runs, failures))
    return joined


@cache
def _step(runs: int, failures: int) -> Floats:
    """By hypothesis, from each state to each: the chance of getting there with so many failures."""
    if not 0 <= failures <= runs:
        return np.zeros((len(_WEIGHT), 2, 2))
    if not runs:
        return np.tile(np.eye(2), (len(_WEIGHT), 1, 1))
    move = np.array([[1 - _BREAK, _BREAK], [_MEND, 1 - _MEND]]).transpose(2, 0, 1)
    fails = np.stack([_FLAKE, np.ones_like(_FLAKE)], axis=1)[:, None]
    passing, failing = _step(runs - 1, failures), _step(runs - 1, failures - 1)
    return np.asarray(passing @ (move * (1 - fails)) + failing @ (move * fails))
