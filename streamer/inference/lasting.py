"""Has a series moved to another level and stayed there, by more than it moves anyway?

With any cycle taken out, a shift in the steps' ranks makes a candidate. It is lasting drift unless
the counts do not bear it out, it has ended, it is itself the end of a spike, or it also happened a
day or a week earlier. docs/maths/time.md has the reasons and the measured error rates.
"""

from typing import NamedTuple

import numpy as np

from streamer.inference.changepoint import THRESHOLD
from streamer.inference.cycles import DAY, Cycles, Earlier, lags_of
from streamer.inference.posterior import Floats
from streamer.inference.ranked_shifts import SHORTEST, ranked_shifts
from streamer.inference.series import Flags, Series
from streamer.inference.sparse import Indices
from streamer.inference.spikes import returns, sharp_spikes

STEPS = 60
"""How many steps are judged, unless a window says otherwise."""
FEWEST = 2 * SHORTEST + 1
"""With fewer steps that have data, there is no verdict."""

_SURE = 3.5  # standard errors between the two sides' counts
_WOBBLE = 4  # a cycle that comes round this often cannot look like a lasting change
_ECHO = 0.25  # an earlier move of this share of the present one may be the same cycle


class Verdicts(NamedTuple):
    """One entry for each series. Steps are places among those judged."""

    drift: Indices
    """1 for lasting drift upwards, −1 for downwards, and 0 for none."""
    spike: Indices
    """The same for a spike that has ended. It is 0 if there is drift."""
    is_judged: Flags
    """Whether it has FEWEST steps with data."""
    unchecked: Indices
    """The shortest cycle, in seconds, that it lacked the history to rule out. Otherwise 0."""
    log_bayes_factor: Floats
    """For a shift in the ranks."""
    start: Indices
    """The first step of the drift or the spike. A spike's can be negative."""
    earliest: Indices
    latest: Indices
    """The range of a drift's `start`."""
    end: Indices
    """The step after the last of the drift or the spike."""
    inside: Flags
    outside: Flags
    """Series × steps: those of the drift or the spike, and those that it was compared with."""


def lasting(
    recent: Series, earlier: Earlier, step: int, tests: Floats | int = 1, spikes: bool = True
) -> Verdicts:
    """Judge the whole steps `recent`, each `step` seconds long. There are at least FEWEST.

    `earlier` is asked only about the few rows that need it. A row that is one of several `tests`
    of a key needs that many times the evidence. Without `spikes`, `drift` is the same and less is
    read, but a `spike` may be part of a cycle.

    >>> errors = np.array([[9.0, 12, 10, 8] * 12 + [30, 33, 28] * 4])
    >>> recent = Series.of_shares(errors, np.full_like(errors, 200))
    >>> found = lasting(recent, lambda rows, lag: recent.take(rows).only(False), step=3600)
    >>> found.drift.tolist(), found.start.tolist()
    ([1], [48])
    """
    size, width = recent.n.shape
    steps, is_busy = np.arange(width), recent.n > 0
    needed = np.broadcast_to(np.log(THRESHOLD / (1 - THRESHOLD) * tests), size)
    is_judged = is_busy.sum(axis=1) >= FEWEST
    cycles = Cycles(recent, earlier, step)
    recent = cycles.evened(recent, np.arange(size))
    is_spike, inside = sharp_spikes(recent)
    calm = recent.only(~is_spike)
    shift = ranked_shifts(calm)
    is_after, start = steps >= shift.step[:, None], inside.argmax(axis=1)

    rows = np.flatnonzero(is_judged & (shift.log_bayes_factor >= needed))
    rows = rows[_z(calm.take(rows), is_after[rows]) * shift.direction[rows] >= _SURE]
    inside[rows], start[rows] = is_after[rows] & ~is_spike[rows], shift.step[rows]

    back = returns(calm.take(rows), shift.step[rows])
    inside[rows[back > 0]] &= steps < back[back > 0, None]
    rows = rows[back == 0]

    if len(rows):
        is_return, began = _ends_of_spikes(calm.take(rows), is_after[rows], rows, cycles.earlier)
        if step * width <= DAY:  # the hours before may be like the new level only by their cycle
            then = cycles.evened(earlier(rows, lags_of(DAY, step, width)[0]), rows)
            is_return &= ~_is_unlike(calm.take(rows), then, is_after[rows])
        over, rows = rows[is_return], rows[~is_return]
        inside[over], start[over] = ~is_after[over], began[is_return]

    inside &= is_busy & is_judged[:, None]
    outside = is_busy & ~inside & ~is_spike
    is_drift, is_found = np.isin(np.arange(size), rows), inside.any(axis=1)
    direction = np.sign(_contrast(recent, inside, outside)).astype(np.intp)

    is_cycle, unchecked = np.zeros(size, bool), np.zeros(size, np.intp)
    for period in cycles.periods:
        rows = np.flatnonzero((is_found if spikes else is_drift) & ~is_cycle)
        rows = rows[cycles.period[rows] <= period]
        if len(rows) and step * width < _WOBBLE * period:
            then = cycles.evened(earlier(rows, lags_of(period, step, width)[0]), rows)
            is_known, is_usual = _repeats(recent.take(rows), then, inside[rows], outside[rows])
            doubted = is_usual & is_drift[rows]
            excess = ranked_shifts(_difference(calm.take(rows[doubted]), then.take(doubted)))
            evidence = excess.log_bayes_factor * (excess.direction == direction[rows[doubted]])
            is_usual[doubted] = evidence < needed[rows[doubted]]
            is_cycle[rows] = is_usual
            unchecked[rows[~is_known & (unchecked[rows] == 0)]] = period
    direction *= is_found & ~is_cycle
    return Verdicts(
        drift=direction * is_drift,
        spike=direction * ~is_drift,
        is_judged=is_judged,
        unchecked=unchecked * abs(direction),
        log_bayes_factor=shift.log_bayes_factor,
        start=start,
        earliest=shift.earliest,
        latest=shift.latest,
        end=width - inside[:, ::-1].argmax(axis=1),
        inside=inside,
        outside=outside,
    )


def _z(series: Series, is_after: Flags) -> Floats:
    """The rise in standard errors, with the larger of the pooled variance and Welch's."""
    old, new = series.only(~is_after).pooled(), series.only(is_after).pooled()
    pooled = series.pooled().variance * (1 / old.n + 1 / new.n)
    welch = old.variance / (old.n - 1) + new.variance / (new.n - 1)
    z: Floats = (new.mean - old.mean) / np.sqrt(np.maximum(pooled, welch).clip(1e-200))
    return z[:, 0]


def _contrast(series: Series, inside: Flags, outside: Flags) -> Floats:
    return (series.only(inside).pooled().mean - series.only(outside).pooled().mean)[:, 0]


def _ends_of_spikes(
    series: Series, is_after: Flags, rows: Indices, earlier: Earlier
) -> tuple[Flags, Indices]:
    """Whether most earlier steps were at the level that each row moved to, and when it left it."""
    width = series.n.shape[1]
    parts = earlier(rows, 2 * width), earlier(rows, width), series.only(~is_after)
    past = Series(*map(np.hstack, zip(*parts, strict=True)))
    old, new = series.only(~is_after).pooled().mean, series.only(is_after).pooled().mean
    lead = (past.n * (past.mean - (old + new) / 2) * np.sign(new - old)).cumsum(axis=1)
    began = lead.shape[1] - lead[:, ::-1].argmax(axis=1)
    is_first = np.arange(3 * width) < began[:, None]
    usual = past.only(is_first)
    is_like = abs(usual.pooled().mean - new) < abs(new - old) / 2
    is_longer = 2 * (usual.n > 0).sum(axis=1) > (past.n > 0).sum(axis=1)
    return is_like[:, 0] & is_longer, began - 2 * width


def _is_unlike(now: Series, then: Series, is_after: Flags) -> Flags:
    """Whether the new level is further from the same steps `then` than half of the shift."""
    new, usual = now.only(is_after).pooled(), then.only(is_after).pooled()
    is_far: Flags = abs(new.mean - usual.mean)[:, 0] > abs(_contrast(now, is_after, ~is_after)) / 2
    return is_far & (usual.n[:, 0] > 0)


def _repeats(now: Series, then: Series, inside: Flags, outside: Flags) -> tuple[Flags, Flags]:
    """Whether there is data for both sides `then`, and whether they differed in the same way."""
    is_busy = then.n > 0
    is_known = (inside & is_busy).sum(axis=1) * (outside & is_busy).sum(axis=1) > 0
    move, echo = _contrast(now, inside, outside), _contrast(then, inside, outside)
    return is_known, is_known & (echo * move >= _ECHO * move**2)


def _difference(now: Series, then: Series) -> Series:
    return Series(now.n * (then.n > 0), now.mean - then.mean, now.variance)
