"""Did the mean or a quantile of some amounts shift, and when? One change point, against none.

Each split gives a difference of means, and a normal Bayes factor for a shift of about one
deviation. docs/maths/amounts.md says how its variance is kept from being too small.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from streamer.inference.buckets import Floats
from streamer.inference.changepoint import weigh_splits
from streamer.inference.histograms import Places
from streamer.inference.order_statistics import quantile_cells
from streamer.inference.samples import Samples


class Shifts(NamedTuple):
    """One entry for each series. A row's index names the change just before that row."""

    log_bayes_factor: Floats
    row: Places
    """The likeliest change point. It is the series' first row if it has no other."""
    earliest: Places
    latest: Places
    """Given that there was a change, it lies from `earliest` to `latest` with probability 95%."""

    @property
    def probability(self) -> Floats:
        """Of a change, from even odds."""
        result: Floats = special.expit(self.log_bayes_factor)
        return result


def shifts(
    rows: Samples, series: Places, weights: Floats, pooled: Samples, quantile: float | None
) -> Shifts:
    """`rows` are the steps of each of `pooled` in turn, and `series` says whose. None is empty."""
    n = rows.effective
    if quantile is None:
        means, within = rows.mean - pooled.mean[series], rows.variance * (n - 1)
    else:  # Mood's test: −1 for an amount below the pooled quantile's bucket, and 1 for one above
        middles = pooled.buckets[quantile_cells(pooled, quantile)[0]]
        signs = np.sign(rows.buckets - middles[series][rows.owners])
        means = np.bincount(rows.owners, rows.counts * signs, len(rows)) / n
        within = np.bincount(rows.owners, rows.counts * abs(signs), len(rows)) - n * means**2
    columns = np.array([n * weights, means, within * weights, weights])
    sizes = np.bincount(series, minlength=len(pooled))
    starts, factors = sizes.cumsum() - sizes, np.zeros(len(pooled))
    places = np.tile(starts, (3, 1))
    for size in np.unique(sizes[sizes > 1]).tolist():  # series of one length make a matrix
        some = np.flatnonzero(sizes == size)
        each = _log_factors(*columns[:, starts[some, None] + np.arange(size)])
        factors[some], *splits = weigh_splits(each, size - 1)
        places[:, some] += np.array(splits) + 1
    return Shifts(factors, *places)


def _log_factors(n: Floats, means: Floats, within: Floats, weights: Floats) -> Floats:
    """For series × steps, of a shift before each step but the first."""

    def total(values: Floats) -> Floats:
        found: Floats = values.sum(axis=1, keepdims=True)
        return found

    def sides(values: Floats) -> Floats:
        before, after = values.cumsum(axis=1), values[:, ::-1].cumsum(axis=1)[:, ::-1]
        return np.array([before[:, :-1], after[:, 1:]])

    mass = total(n).clip(1e-200)
    means = means - total(n * means) / mass
    sizes = sides(n).clip(1e-100)
    centres = sides(n * means) / sizes
    between = (sides(n * means**2) - sizes * centres**2).clip(0)
    pooled = total(within + n * means**2) / mass
    of_steps = between.sum(axis=0) / (total(weights) - 2).clip(1)
    welch = ((sides(within) + between) / (sizes - 1).clip(1) / sizes).sum(axis=0)
    variance = np.maximum(np.maximum(pooled, of_steps) * (1 / sizes).sum(axis=0), welch)
    variance = variance.clip(1e-200)
    # Student's t as a normal score, so that a side with a handful of amounts proves little.
    freedom = (sizes.min(axis=0) - 1).clip(1e-9)
    z2 = freedom * np.log1p((centres[1] - centres[0]) ** 2 / variance / freedom)
    ratio = pooled / variance
    result: Floats = (z2 * ratio / (1 + ratio) - np.log1p(ratio)) / 2
    return result
