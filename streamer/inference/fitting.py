"""The Dirichlet prior under which many keys' counts are likeliest (empirical Bayes).

The prior is a strength times a mean. For one strength the best mean is a concave problem. The
likelihood along the strength can have several peaks, or none, so that axis is searched end to end.
"""

from typing import Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import special

from streamer.inference.log_gamma import stirling_error
from streamer.inference.posterior import Floats

Places: TypeAlias = NDArray[np.intp]

NoFit: TypeAlias = Literal["one_key", "one_outcome", "one_observation", "too_far", "too_close"]
"""Why the likelihood has no peak. The last two: it rises as the strength goes to 0, or to ∞."""

WEAKEST, STRONGEST = 1e-6, 1e12
FAINT = 1e-6  # a count that has decayed under this is taken as none


class Fit(msgspec.Struct, frozen=True):
    prior: Floats
    """By outcome. One that no key has had gets 0."""
    gain: float
    """The log likelihood, less that of one set of rates shared by all keys."""


class _Counts(msgspec.Struct, frozen=True):
    """Each distinct count within each group, and how often it occurs: few, however many keys."""

    group: Places
    count: Floats
    times: Floats

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.group, self.times * values).astype(np.float64)


def fit_prior(keys: Places, outcomes: Places, counts: Floats) -> Fit | NoFit:
    """The maximum-likelihood prior, from the key, outcome and count of each cell of a table.

    Cells with the same key and outcome are added.

    >>> fit = fit_prior(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([9.0, 1, 1, 9]))
    >>> fit.prior.round(3)
    array([0.67, 0.67])
    """
    size, real = outcomes.max(initial=0) + 1, counts >= FAINT
    cells, back = np.unique(keys[real] * size + outcomes[real], return_inverse=True)
    counts = np.bincount(back, counts[real]).astype(np.float64)
    seen, outcomes = np.unique(cells % size, return_inverse=True)
    totals = np.bincount(cells // size, counts).astype(np.float64)
    totals = totals[totals > 0]
    if len(totals) < 2:
        return "one_key"
    if len(seen) < 2:
        return "one_outcome"
    if len(counts) == len(totals):
        return "one_observation" if totals.max() <= 1 else "too_far"

    peak = _search(_distinct(outcomes, counts), _distinct(np.zeros(len(totals), np.intp), totals))
    if isinstance(peak, str):
        return peak
    prior = np.zeros(size)
    prior[seen] = peak.prior
    return Fit(prior, peak.gain)


def _search(cells: _Counts, totals: _Counts) -> Fit | NoFit:
    sums = cells.total(cells.count)
    mean = pooled = sums / sums.sum()

    def slope(log_strength: float) -> float:
        nonlocal mean  # each search for the mean starts from the last
        strength = np.exp([log_strength])
        mean = _best_mean(cells, strength[0], mean)
        prior = strength * mean
        return float(prior @ _pull(cells, prior) - strength @ _pull(totals, strength))

    def fit_at(log_strength: float) -> Fit:
        strength = np.exp([log_strength])
        best = _best_mean(cells, strength[0], mean)
        gain = _bend(cells, strength * best) - _bend(totals, strength)
        return Fit(strength * best, gain + float(sums @ np.log(best / pooled)))

    # A prior a million times stronger than any key's data cannot be told from a shared rate.
    strongest = min(STRONGEST, 1e6 * max(totals.count.max(), 1))
    grid = np.arange(np.log(strongest), np.log(WEAKEST), -1.5).tolist()
    best: Fit | NoFit = "too_close"
    to_beat = max(fit_at(grid[0]).gain, 0) + 1e-7 + 1e-14 * sums.sum()
    rising = [slope(x) > 0 for x in grid]
    for i in range(1, len(grid)):
        if rising[i] and not rising[i - 1]:
            low, high = grid[i], grid[i - 1]
            while high - low > 1e-7:
                middle = (low + high) / 2
                low, high = (middle, high) if slope(middle) > 0 else (low, middle)
            if (peak := fit_at(low)).gain > to_beat:
                best, to_beat = peak, peak.gain
    return "too_far" if not rising[-1] and fit_at(grid[-1]).gain > to_beat else best


def _best_mean(cells: _Counts, strength: float, mean: Floats) -> Floats:
    """The mean at which every outcome pulls equally: Newton's method, on log–log axes."""
    for _ in range(50):
        pull = np.log(_pull(cells, strength * mean))
        give = (pull - np.log(_pull(cells, strength * mean * 1.001))) / np.log(1.001)
        give = give.clip(0.01, 2)
        step = (pull - np.average(pull, weights=mean / give)) / give
        mean = mean * np.exp(step.clip(-3, 3))
        mean /= mean.sum()
        if np.abs(step).max() < 1e-6:
            break
    return mean


def _pull(counts: _Counts, prior: Floats) -> Floats:
    """For each group, Σ ψ(a + n) − ψ(a): the likelihood's derivative in its pseudo-count a."""
    a, n = prior[counts.group], counts.count
    x = a + n
    # For large a the two ψ all but cancel, so their series are subtracted term by term.
    r = n / (a * x)
    terms = np.log1p(n / a) + r / 2 + r * (1 / a + 1 / x) / 12
    small = a < 1e3
    terms[small] = special.digamma(x[small]) - special.digamma(prior)[counts.group[small]]
    return counts.total(terms)


def _bend(counts: _Counts, prior: Floats) -> float:
    """Σ ln Γ(a + n) − ln Γ(a) − n ln a, which goes to 0 as the prior grows strong."""
    a, n = prior[counts.group], counts.count
    terms = (a + n - 0.5) * np.log1p(n / a) - n + stirling_error(a + n) - stirling_error(a)
    return float(counts.times @ terms)


def _distinct(groups: Places, counts: Floats) -> _Counts:
    pairs, times = np.unique(groups + 1j * counts, return_counts=True)
    return _Counts(pairs.real.astype(np.intp), pairs.imag.copy(), times.astype(np.float64))
