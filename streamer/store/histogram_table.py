"""Histograms with the key and the step that each is filed under."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, compress, count
from typing import NamedTuple

import numpy as np

from streamer.core.amounts import Scale
from streamer.inference.buckets import Ints
from streamer.inference.histograms import Histograms, Places
from streamer.store.count_table import NO_STEP


class HistogramTable(NamedTuple):
    """In no order. A key and a step may have several, which add up."""

    keys: Sequence[str]
    steps: Ints
    """NO_STEP for those that are for life."""
    histograms: Histograms

    @classmethod
    def joined(cls, scale: Scale, parts: Sequence["HistogramTable"]) -> "HistogramTable":
        keys = list(chain.from_iterable(part.keys for part in parts))
        steps = np.concatenate([np.empty(0, np.int64), *(part.steps for part in parts)])
        return cls(keys, steps, Histograms.joined(scale, [part.histograms for part in parts]))

    def summed(self, among: Sequence[int] | None = None) -> "HistogramTable":
        """With one for each key and step, in the order of the steps: all, or those `among`."""
        keys, steps, labels = labelled(self.keys, self.steps)
        if among is not None:
            is_kept = np.isin(steps, among)
            keys, steps = list(compress(keys, is_kept.tolist())), steps[is_kept]
            labels = np.where(is_kept, np.cumsum(is_kept) - 1, -1)[labels]
        return HistogramTable(keys, steps, self.histograms.merged(labels, len(keys)))

    def for_life(self) -> "HistogramTable":
        """With one for each key, of all its steps together."""
        return self._replace(steps=np.full(len(self.steps), NO_STEP)).summed()


def labelled(keys: Sequence[str], steps: Ints) -> tuple[list[str], Ints, Places]:
    """The distinct pairs of a key and a step, and for each row which of them it has."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, keys), np.intp, len(keys))
    names = list(numbers)
    if not len(steps) or steps.min() == steps.max():
        return names, steps[: len(names)], codes
    distinct, which = np.unique(steps, return_inverse=True)
    pairs, labels = np.unique(which * len(names) + codes, return_inverse=True)
    which, codes = np.divmod(pairs, len(names))
    return list(map(names.__getitem__, codes.tolist())), distinct[which], labels
