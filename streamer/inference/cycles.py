"""Daily and weekly cycles: what a series usually does at this time, from its earlier steps."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from streamer.inference.posterior import Floats
from streamer.inference.series import Flags, Series, medians, normal_scores, sums_from
from streamer.inference.sparse import Indices

DAY, WEEK = 86_400, 7 * 86_400
ROUNDS = 3
"""The usual shape of a cycle is the median of this many earlier rounds."""

_SMOOTH = 0.4  # the correlation between steps from which a cycle is looked for
_LOW = 0.2  # a shape that never falls below this share of its mean is a factor, and else a sum

Earlier: TypeAlias = Callable[[Indices, int], Series]
"""For some rows, in order, and a lag: as many steps as are judged, but that many steps earlier."""


def lags_of(period: int, step: int, width: int) -> list[int]:
    """How far back the nearest rounds are that have none of the `width` steps being judged.

    >>> lags_of(DAY, 3600, 60), lags_of(WEEK, DAY, 60)
    ([72, 96, 120], [63, 70, 77])
    """
    first = math.ceil(step * width / period)
    return [round(rounds * period / step) for rounds in range(first, first + ROUNDS)]


class Cycles:
    """For each of `recent`, the cycle that evens it out best, if any does.

    Earlier steps are read only for series that look as if they might have one.
    """

    def __init__(self, recent: Series, earlier: Earlier, step: int) -> None:
        self._earlier, self._step, (size, self._width) = earlier, step, recent.n.shape
        self.periods = [period for period in (DAY, WEEK) if step < period]
        self.period = np.zeros(size, np.intp)
        """Each series' own, in seconds, or 0. A weekly cycle includes the daily one."""
        self._usual, rows = np.zeros_like(recent.mean), np.arange(size)
        for period in self.periods:
            rows = rows[_is_smooth(self.evened(recent.take(rows), rows), round(period / step))]
            if len(rows):
                now, (usual, is_known) = recent.take(rows), self._shape(rows, period, 0)
                is_better = _scatter(_evened(now, usual, usual)) < _scatter(self.evened(now, rows))
                is_better &= is_known
                self._usual[rows[is_better]] = usual[is_better]
                self.period[rows[is_better]] = period

    def evened(self, series: Series, rows: Indices) -> Series:
        """Without these rows' cycles, for steps that are at the same point of them as `recent`."""
        usual = self._usual[rows]
        return _evened(series, usual, usual) if self.period[rows].any() else series

    def earlier(self, rows: Indices, lag: int) -> Series:
        """Without the cycle. Steps that have too few rounds before them are emptied."""
        usual, is_known = np.zeros((len(rows), self._width)), np.ones(len(rows), bool)
        for period in self.periods:
            if (has_it := self.period[rows] == period).any():
                usual[has_it], is_known[has_it] = self._shape(rows[has_it], period, lag)
        return _evened(self._earlier(rows, lag), usual, self._usual[rows]).only(is_known[:, None])

    def _shape(self, rows: Indices, period: int, lag: int) -> tuple[Floats, Flags]:
        """The usual values, and the rows that have data in every round.

        With fewer rounds, one odd day would be taken for the cycle.
        """
        rounds: list[Series] = []
        for more in reversed(lags_of(period, self._step, self._width)):
            rounds.append(self._earlier(rows, lag + more))
            if not rounds[-1].n.any():
                return rounds[-1].n, np.zeros(len(rows), bool)
        n, mean, _ = (np.stack(column, axis=2) for column in zip(*rounds, strict=True))
        is_seen = n.sum(axis=2) > 0
        usual = medians(mean.reshape(-1, ROUNDS), n.reshape(-1, ROUNDS) > 0).reshape(is_seen.shape)
        usual = np.where(is_seen, usual, medians(usual, is_seen))
        # Steps at the same point of the cycle are averaged, so that the shape itself has no shift.
        point = np.arange(self._width) * self._step % period // self._step
        is_alike = point == point[:, None]
        return usual @ (is_alike / is_alike.sum(axis=0)), n.sum(axis=1).min(axis=1) > 0


def _evened(series: Series, usual: Floats, present: Floats) -> Series:
    """What `series` would be if `usual` were always at the mean of the `present` shape."""
    level = present.mean(axis=1, keepdims=True)
    is_factor = present.min(axis=1, keepdims=True) > _LOW * abs(level)
    gain = np.divide(level, usual.clip(_LOW * level), out=np.ones_like(usual), where=is_factor)
    mean = np.where(is_factor, series.mean * gain, series.mean + (level - usual))
    return Series(series.n, mean, series.variance * gain**2)


def _is_smooth(series: Series, period: int) -> Flags:
    """Whether steps are like the one before them, or like the one a period before."""
    scores = normal_scores(series.mean, series.n > 0)
    lags = (lag for lag in (1, period) if lag <= scores.shape[1] // 2)
    products = [(scores[:, lag:] * scores[:, :-lag]).mean(axis=1) for lag in lags]
    is_smooth: Flags = np.max(products, axis=0) > _SMOOTH * (scores**2).mean(axis=1)
    return is_smooth


def _scatter(series: Series) -> Floats:
    """The squares that are left after the best single shift, so that drift does not count."""
    is_busy = (series.n > 0).astype(np.float64)
    away = (series.mean - series._replace(n=is_busy).pooled().mean) * is_busy
    after = sums_from(is_busy)
    explained = sums_from(away) ** 2 * after[:, :1] / (after * (after[:, :1] - after)).clip(1)
    left: Floats = (away**2).sum(axis=1) - explained.max(axis=1)
    return left
