"""Steps that left their usual level and came back."""

import numpy as np

from streamer.inference.posterior import Floats
from streamer.inference.series import Flags, Series, medians, sums_from, wobble
from streamer.inference.sparse import Indices

FAR, NEAR = 5, 2
"""In deviations from the usual level: the least for a spike, and the most for an ordinary step."""
CALM = 3
"""So many ordinary steps in a row come before a spike, and so many show that it has ended."""

_USUAL = 15  # the first steps, which give the usual level
_FEWEST = 10  # observations, for a step's own variance to mean something
_SURE = np.log(100)


def sharp_spikes(series: Series) -> tuple[Flags, Flags]:
    """The steps of all spikes that have ended, and of the last one, if all is ordinary again.

    >>> late = np.array([[5.0] * 20 + [60, 70] + [5] * 4 + [80]])
    >>> np.flatnonzero(sharp_spikes(Series.of_shares(late, np.full_like(late, 100)))[0])
    array([20, 21])
    """
    s, places = series.packed()
    is_busy, first = s.n > 0, s.take(slice(None), slice(_USUAL))
    away = s.mean - medians(first.mean, first.n > 0)
    spread = np.maximum(wobble(s), 1.483 * medians(abs(away[:, :_USUAL]), first.n > 0))
    chance = np.maximum(s.variance, first.pooled().variance) / s.n.clip(1)
    noise = np.maximum(spread**2, chance)
    is_far, is_near = away**2 > FAR**2 * noise, is_busy & (away**2 <= NEAR**2 * noise)

    near = np.pad(is_near.cumsum(axis=1), [(0, 0), (CALM, 0)])
    calms = (near[:, CALM:] - near[:, :-CALM] == CALM).cumsum(axis=1)  # runs that end by each step
    is_spike = is_far & (s.n >= _FEWEST) & (calms > 0) & (calms < calms[:, -1:])
    is_last = is_spike & (calms == (calms * is_spike).max(axis=1, keepdims=True))
    is_latest = is_busy & (sums_from(is_busy.astype(np.float64)) <= 2 * CALM - 1)
    is_last &= (is_near & is_latest).sum(axis=1, keepdims=True) >= CALM
    back = np.argsort(places, axis=1)
    return np.take_along_axis(is_spike, back, axis=1), np.take_along_axis(is_last, back, axis=1)


def returns(series: Series, start: Indices) -> Indices:
    """For rows that shifted at `start`: the step from which each is surely back, or else 0.

    The evidence is the likelihood ratio of the old level against the new, over the last steps.
    """
    steps = np.arange(series.n.shape[1])
    is_after = steps >= start[:, None]
    old, new = series.only(~is_after).pooled(), series.only(is_after).pooled()
    chance = np.maximum(old.variance, new.variance) / series.n.clip(1)
    noise = np.maximum(wobble(series) ** 2, chance).clip(1e-200)
    each = (new.mean - old.mean) * ((old.mean + new.mean) / 2 - series.mean) / noise
    is_busy = series.n > 0
    evidence: Floats = sums_from(each.clip(-_SURE, _SURE) * is_busy)
    evidence *= (steps > start[:, None]) & is_busy & (sums_from(is_busy.astype(np.float64)) >= CALM)
    return np.where(evidence.max(axis=1) > _SURE, evidence.argmax(axis=1), 0)
