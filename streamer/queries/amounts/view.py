"""An amount model's histograms as one question sees them, after its time options."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from streamer.errors import BadRequest
from streamer.inference.buckets import Floats, Ints
from streamer.inference.histograms import Histograms, Places
from streamer.inference.samples import Samples
from streamer.kinds.amount import NO_PRIOR
from streamer.queries.question import AboutCounts
from streamer.queries.view import View
from streamer.store.protocol import Store


class Steps(NamedTuple):
    """A row for each key and step that has amounts, in order of key and then of step."""

    keys: list[str]
    key: Places
    """Each row's place in `keys`."""
    step: Ints
    weights: Floats
    histograms: Histograms
    """Unweighted. `Samples.of` gives each row's sample, and `Samples.weighted` those of groups."""


class AmountView(View):
    """Keys come in the order given. With none given, all that have amounts, in order of name."""

    takes_amounts = True

    def __init__(self, store: Store, question: AboutCounts, needs_steps: bool = False) -> None:
        if question.prior is not None:
            raise BadRequest(NO_PRIOR)
        if getattr(question, "category", None) is not None:
            raise BadRequest(f'"{question.model}" has amounts, which have no categories')
        super().__init__(store, question, needs_steps=needs_steps)

    def samples(self, keys: Sequence[str] | None = None) -> tuple[list[str], Samples]:
        """Each key's amounts in the whole span."""
        names, labels, steps, histograms = self._read(keys)
        return names, self.pooled(histograms, steps, labels, len(names))

    def by_step(self, keys: Sequence[str] | None = None) -> Steps:
        """Each key's amounts in each step of the span. The view must have steps."""
        assert self.steps is not None
        names, labels, steps, histograms = self._read(keys)
        size, is_kept = len(self.steps), labels >= 0
        rows = labels * size + steps - self.steps.start
        rows, labels[is_kept] = np.unique(rows[is_kept], return_inverse=True)
        key, step = rows // size, rows % size + self.steps.start
        return Steps(names, key, step, self.weights(step), histograms.merged(labels, len(rows)))

    def pooled(self, histograms: Histograms, steps: Ints, labels: Places, size: int) -> Samples:
        """A sample for each label below `size`, of histograms that weigh as their steps do."""
        if self.half_life:
            return Samples.weighted(histograms, self.weights(steps), labels, size)
        return Samples.of(histograms.merged(labels, size))

    def weights(self, steps: Ints) -> Floats:
        distinct, which = np.unique(steps, return_inverse=True)
        return np.array(list(map(self.weight, distinct.tolist())), np.float64)[which]

    def _read(self, keys: Sequence[str] | None) -> tuple[list[str], Places, Ints, Histograms]:
        """The keys, and each histogram's place among them: -1 if it is empty or weighs nothing."""
        table = self._store.histograms(self.entry, keys, self.steps)
        counts = table.histograms.observations > 0
        if self.half_life:
            counts &= self.weights(table.steps) > 0
        if keys is None:
            keys = sorted(set(np.array(table.keys, object)[counts].tolist()))
        names = list(dict.fromkeys(keys))
        places = dict(zip(names, range(len(names)), strict=True))
        labels = np.fromiter(map(places.get, table.keys, repeat(-1)), np.intp, len(table.keys))
        return names, np.where(counts, labels, -1), table.steps, table.histograms
