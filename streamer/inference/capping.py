"""Capping amounts on reading, which takes the noise of a few huge ones out of their mean.

Histograms do not say where in its bucket an amount is. So each counts as its bucket's middle, which
is the same in every histogram: equal arms stay equal.
"""

import numpy as np

from streamer.inference.buckets import units_of
from streamer.inference.histograms import Histograms
from streamer.inference.samples import Samples


def together(histograms: Histograms) -> Samples:
    """One sample of all their amounts."""
    return Samples.of(histograms.merged(np.zeros(len(histograms), np.intp), 1))


def cap_at(histograms: Histograms, q: float) -> float | None:
    """The quantile q of the sizes of all their amounts that are not 0. None if there are none."""
    whole = together(histograms)
    sizes = abs(whole.middles)
    order = np.argsort(sizes)[np.count_nonzero(sizes == 0) :]
    if not len(order):
        return None
    through = whole.counts[order].cumsum()
    return float(sizes[order[np.searchsorted(through, q * through[-1])]])


def capped(histograms: Histograms, cap: float) -> Histograms:
    """With no amount above `cap` or below −`cap`."""
    h, whole = histograms, together(histograms)
    units = units_of(whole.middles.clip(-cap, cap), h.scale)
    each = units[np.searchsorted(whole.buckets, h.buckets)]
    return Histograms.of_units(h.scale, each, h.owners, len(h), h.counts)
