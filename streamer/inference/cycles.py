"""Daily and weekly cycles: what a series usually does at this time, from its earlier steps."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from streamer.inference.posterior import Floats
from streamer.inference.series import Flags, Series, medians, normal_scores
from streamer.inference.sparse import Indices

DAY, WEEK = 86_400, 7 * 86_400
ROUNDS = 3
"""The usual shape of a cycle is the median of this many earlier rounds."""

_SMOOTH = 0.4  # the correlation between steps from which a cycle is looked for
_BETTER = 0.9  # taking a cycle out must leave no more than this share of the scatter

Earlier: TypeAlias = Callable[[Indices, int], Series]
"""For some rows, in order, and a lag: as many steps as are judged, but that many steps earlier."""


def cycle_lags(step: int, width: int) -> list[tuple[int, int]]:
    """Each cycle to rule out, and the lag of the nearest like steps that are not being judged.

    One that comes round four times among the steps judged cannot look like a lasting change.

    >>> cycle_lags(3600, 60), cycle_lags(DAY, 60)
    ([(86400, 72), (604800, 168)], [])
    """
    periods = (period for period in (DAY, WEEK) if step < period and step * width < 4 * period)
    return [(period, _lags(period, step, width)[0]) for period in periods]


class Cycles:
    """For each of `recent`, the cycle that evens it out best, if any does.

    Earlier steps are read only for series that look as if they might have one.
    """

    def __init__(self, recent: Series, earlier: Earlier, step: int) -> None:
        self._earlier, self._step, (size, self._width) = earlier, step, recent.n.shape
        self.period = np.zeros(size, np.intp)
        """In seconds, or 0. A weekly cycle includes the daily one."""
        self.usual = np.zeros_like(recent.mean)
        """Series × steps: the cycle's part in each step."""
        rows = np.arange(size)
        for period in (period for period in (DAY, WEEK) if step < period):
            rows = rows[_is_smooth(recent.take(rows).less(self.usual[rows]), round(period / step))]
            if not len(rows):
                break
            now, (usual, _) = recent.take(rows), self._shape(rows, period, 0)
            helps = _scatter(now.less(usual)) < _BETTER * _scatter(now.less(self.usual[rows]))
            self.usual[rows[helps]], self.period[rows[helps]] = usual[helps], period

    def earlier(self, rows: Indices, lag: int) -> Series:
        """With the cycle taken out. Steps that have no rounds before them are emptied."""
        then = self._earlier(rows, lag)
        usual, is_known = np.zeros_like(then.mean), np.ones_like(then.n, bool)
        for period in (DAY, WEEK):
            if (has_it := self.period[rows] == period).any():
                usual[has_it], is_known[has_it] = self._shape(rows[has_it], period, lag)
        return then.less(usual).only(is_known)

    def _shape(self, rows: Indices, period: int, lag: int) -> tuple[Floats, Flags]:
        """The usual values, and which are known. The others get the median of those."""
        lags = _lags(period, self._step, self._width)
        rounds = [self._earlier(rows, lag + more) for more in lags]
        n, mean, _ = (np.stack(column, axis=2) for column in zip(*rounds, strict=True))
        is_known = n.sum(axis=2) > 0
        usual = medians(mean.reshape(-1, ROUNDS), n.reshape(-1, ROUNDS) > 0).reshape(is_known.shape)
        return np.where(is_known, usual, medians(usual, is_known)), is_known


def _lags(period: int, step: int, width: int) -> list[int]:
    first = math.ceil(step * width / period)
    return [round(rounds * period / step) for rounds in range(first, first + ROUNDS)]


def _is_smooth(series: Series, period: int) -> Flags:
    """Whether steps are like the one before them, or like the one a period before."""
    scores = normal_scores(series.mean, series.n > 0)
    lags = (lag for lag in (1, period) if lag <= scores.shape[1] // 2)
    products = [(scores[:, lag:] * scores[:, :-lag]).mean(axis=1) for lag in lags]
    is_smooth: Flags = np.max(products, axis=0) > _SMOOTH * (scores**2).mean(axis=1)
    return is_smooth


def _scatter(series: Series) -> Floats:
    """How far the steps are from their median in all, which a storm does not rule."""
    is_busy = series.n > 0
    total: Floats = (abs(series.mean - medians(series.mean, is_busy)) * is_busy).sum(axis=1)
    return total
