"""The steps of many keys as flat arrays, alike for outcomes and amounts, read when needed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np

from streamer.inference.posterior import Floats
from streamer.inference.samples import Samples
from streamer.inference.series import Flags, Series
from streamer.inference.sparse import Indices
from streamer.kinds.coin import FAILURE, SUCCESS
from streamer.queries.amounts.view import AmountView
from streamer.queries.view import View
from streamer.store.protocol import Flips, History, Row

_ONE_BY_ONE = 4  # a key's own history costs about as much as this many keys of a whole step
_AT_ONCE = 200  # keys whose histories are read together


class Cells(NamedTuple):
    """Each holds `n` observations of one key in one step."""

    key: Indices
    step: Indices
    n: Floats
    value: Floats
    """The place of their outcome, the number of their bucket, or their mean."""
    variance: Floats
    """Around a mean. Otherwise 0."""

    def take(self, which: Indices | Flags | slice) -> "Cells":
        return Cells(*(column[which] for column in self))  # type: ignore[arg-type]

    def series(self, rows: Indices, size: int, steps: range, values: Floats) -> Series:
        """Of these `values`. Each cell goes to its row below `size`, or to none if that is -1."""
        width = len(steps)
        places = (rows + 1) * width + self.step - steps.start

        def total(each: Floats) -> Floats:
            return np.bincount(places, each, (size + 1) * width).astype(np.float64)

        n = total(self.n)
        is_alone = self.n == n[places]  # then its mean is kept to the last digit, and ties stay
        mean = total(np.where(is_alone, values, values * self.n / n[places]))
        variance = total(self.n * (self.variance + (values - mean[places]) ** 2)) / n.clip(1)
        return Series(*(column.reshape(-1, width)[1:] for column in (n, mean, variance)))


class StepCells:
    """Reads a view's cells, of the keys given or of all. `keys` and `outcomes` name the places."""

    def __init__(self, view: View, keys: Sequence[str] | None, by_bucket: bool) -> None:
        self._view, self._asked, self._by_bucket = view, keys, by_bucket
        self.keys: dict[str, int] = defaultdict(count().__next__)
        self.outcomes: dict[str, int] = defaultdict(count().__next__)
        self._held: Cells | None = None

    def hold(self) -> None:
        """Read all of the view's steps, and from now on answer from those."""
        assert self._view.steps is not None
        cells = self.read(self._view.steps)
        self._held = cells.take(np.argsort(cells.step, kind="stable"))

    def read(self, steps: range, keys: Indices | None = None) -> Cells:
        """In those of `steps` that the view has. With `keys`, others may be left out."""
        if self._held is not None:
            return self._held.take(slice(*self._held.step.searchsorted([steps.start, steps.stop])))
        view, names = self._view, self._asked
        assert view.steps is not None
        steps = range(max(steps.start, view.steps.start), min(steps.stop, view.steps.stop))
        if not steps:
            return self._of_rows([], [], [])
        if keys is not None and (names or len(keys) * _ONE_BY_ONE < len(self.keys)):
            names = np.array(list(self.keys), object)[keys].tolist()
        if isinstance(view, AmountView):
            return self._of_amounts(view, names, steps)
        if names is None and view.has_flips:
            busy = [step for step in view.busy_steps() if step in steps]
            with ThreadPoolExecutor(2) as threads:  # the store reads one while we take in another
                parts = list(map(self._of_flips, busy, threads.map(view.flips, busy)))
        elif names is None:
            tables = ((step, view.table(step)) for step in view.busy_steps() if step in steps)
            parts = [self._of_rows(t, [step] * len(t), list(t.values())) for step, t in tables]
        else:
            batches = (names[i : i + _AT_ONCE] for i in range(0, len(names), _AT_ONCE))
            parts = [self._of_histories(some, view.histories(some, steps)) for some in batches]
        return self._joined(parts)

    def _of_flips(self, step: int, flips: Flips) -> Cells:
        keys = np.fromiter(map(self.keys.__getitem__, flips.keys), np.intp)
        trials, successes = np.array(flips[1:], np.float64)
        parts = []
        for outcome, n in (SUCCESS, successes), (FAILURE, trials - successes):
            if size := np.count_nonzero(n):
                value = np.full(size, self.outcomes[outcome], np.float64)
                parts.append(Cells(keys[n > 0], np.full(size, step), n[n > 0], value, value * 0))
        return self._joined(parts)

    def _joined(self, parts: list[Cells]) -> Cells:
        return Cells(*map(np.concatenate, zip(self._of_rows([], [], []), *parts, strict=True)))

    def _of_histories(self, keys: Sequence[str], pasts: list[History]) -> Cells:
        names = chain.from_iterable(map(repeat, keys, map(len, pasts)))
        rows = list(chain.from_iterable(map(dict.values, pasts)))
        return self._of_rows(names, chain.from_iterable(pasts), rows)

    def _of_rows(self, keys: Iterable[str], steps: Iterable[int], rows: list[Row]) -> Cells:
        sizes = np.fromiter(map(len, rows), np.intp)
        outcomes = map(self.outcomes.__getitem__, chain.from_iterable(rows))
        return Cells(
            np.fromiter(map(self.keys.__getitem__, keys), np.intp).repeat(sizes),
            np.fromiter(steps, np.intp).repeat(sizes),
            np.fromiter(chain.from_iterable(map(dict.values, rows)), np.float64),
            np.fromiter(outcomes, np.float64),
            np.zeros(sizes.sum()),
        )

    def _of_amounts(self, view: AmountView, names: Sequence[str] | None, steps: range) -> Cells:
        rows = view.by_step(names, steps)
        key, h = (
            np.fromiter(map(self.keys.__getitem__, rows.keys), np.intp)[rows.key],
            rows.histograms,
        )
        if self._by_bucket:
            n, buckets = h.counts.astype(np.float64), h.buckets.astype(np.float64)
            return Cells(key[h.owners], rows.step[h.owners], n, buckets, np.zeros(len(n)))
        s = Samples.of(h)
        return Cells(key, rows.step, s.observations, s.mean, s.variance * (1 - 1 / s.observations))
