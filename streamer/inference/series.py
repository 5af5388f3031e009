"""Many series of steps as matrices, with empty steps, and what can be said of a row by itself."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from streamer.inference.posterior import Floats
from streamer.inference.sparse import Indices

Flags: TypeAlias = NDArray[np.bool_]

_ROUNDING = 1e-12  # means that differ by less than this share of themselves are the same


class Series(NamedTuple):
    """Series × steps: how many observations each step has, and their mean and variance (over n).

    All are finite. A step whose `n` is 0 is empty, whatever else it holds.
    """

    n: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def of_shares(cls, successes: Floats, n: Floats) -> "Series":
        share = successes / n.clip(1)
        return cls(n, share, share * (1 - share))

    def take(self, rows: Indices | Flags | slice, steps: slice = slice(None)) -> "Series":
        return Series(*(column[rows, steps] for column in self))

    def only(self, steps: Flags) -> "Series":
        """With all other steps emptied."""
        return self._replace(n=self.n * steps)

    def packed(self) -> tuple["Series", Indices]:
        """With each row's empty steps moved to its end, and the place that each step came from."""
        places = np.argsort(self.n == 0, axis=1, kind="stable")
        if self.n.all():
            return self, places
        return Series(*(np.take_along_axis(column, places, axis=1) for column in self)), places

    def pooled(self) -> "Series":
        """Each row as one step."""
        n = self.n.sum(axis=1, keepdims=True)
        shares = self.n / n.clip(1)
        mean = (shares * self.mean).sum(axis=1, keepdims=True)
        variance = (shares * (self.variance + (self.mean - mean) ** 2)).sum(axis=1, keepdims=True)
        return Series(n, mean, variance + (_ROUNDING * mean) ** 2)


def medians(values: Floats, among: Flags) -> Floats:
    """A column with each row's median, or 0 if it has nothing.

    >>> medians(np.array([[1.0, 9, 2, 4]]), np.array([[True, False, True, True]]))
    array([[2.]])
    """
    ordered, size = np.sort(np.where(among, values, np.inf), axis=1), among.sum(axis=1)[:, None]
    middle = np.take_along_axis(ordered, np.hstack([(size - 1) // 2, size // 2]), axis=1)
    return np.where(size > 0, middle.mean(axis=1, keepdims=True), 0)


def normal_scores(values: Floats, among: Flags) -> Floats:
    """Φ⁻¹((rank − ½) / size) within each row. Ties share their mean rank, and the rest get 0.

    >>> normal_scores(np.array([[7.0, 0, 0, 3]]), np.ones((1, 4), bool)).round(2)
    array([[ 1.15, -0.67, -0.67,  0.32]])
    """
    values = np.where(among, values, np.inf)
    order, places = np.argsort(values, axis=1), np.arange(values.shape[1])
    ordered = np.take_along_axis(values, order, axis=1)
    edges = np.pad(ordered[:, 1:] != ordered[:, :-1], [(0, 0), (1, 1)], constant_values=True)
    first = np.maximum.accumulate(places * edges[:, :-1], axis=1)
    last = np.minimum.accumulate(np.where(edges[:, 1:], places, len(places))[:, ::-1], axis=1)
    ranks = np.empty_like(values)
    np.put_along_axis(ranks, order, (first + last[:, ::-1] + 1) / 2, axis=1)
    scores: Floats = special.ndtri(np.where(among, ranks / among.sum(axis=1)[:, None].clip(1), 0.5))
    return scores


def sums_from(values: Floats) -> Floats:
    """For each step, the sum of it and all later ones."""
    return values[:, ::-1].cumsum(axis=1)[:, ::-1]


def wobble(series: Series) -> Floats:
    """A column with the deviation of each row's steps, from the differences between neighbours.

    A few jumps do not change it. 1.048 is 1 / (√2 · Φ⁻¹(¾)), which fits it to normal steps.
    """
    packed, _ = series.packed()
    return 1.048 * medians(abs(np.diff(packed.mean, axis=1)), packed.n[:, 1:] > 0)
