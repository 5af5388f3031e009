"""Lasting drift of a view's keys, as of any step. `drift` and alert rules both ask here."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streamer.inference.lasting import STEPS, Verdicts, lasting
from streamer.inference.order_statistics import quantile_values
from streamer.inference.posterior import Floats
from streamer.inference.samples import Samples
from streamer.inference.series import Series, medians
from streamer.inference.sparse import Indices
from streamer.kinds.coin import SUCCESS
from streamer.queries.amounts.view import AmountView
from streamer.queries.step_cells import Cells, StepCells
from streamer.queries.view import View
from streamer.queries.yes_or_no import YesOrNo

COMMONEST = 10
"""With no category given, so many of a key's categories are tested, each against the rest."""


class Findings(NamedTuple):
    """An entry for each key that has data in `steps`, in no order."""

    steps: range
    keys: list[str]
    verdicts: Verdicts
    outcomes: list[str] | None
    """Whose share each verdict is about. None for amounts."""
    series: Series
    """What was judged: shares or means, or for a quantile how many lie on each side of it."""


class LastingDrift:
    """Judges the keys given, or all. The view has `needs_steps`, and no window or half-life.

    A `YesOrNo` follows its category, and an `AmountView` the mean or `quantile`. A plain `View`
    follows a coin's success, or any category.
    """

    def __init__(
        self, view: View, keys: Sequence[str] | None = None, quantile: float | None = None
    ) -> None:
        self._view, self._quantile = view, quantile
        self._cells = StepCells(view, keys and list(dict.fromkeys(keys)), quantile is not None)

    @property
    def last_whole_step(self) -> int:
        """The view's last step, or an earlier one if that is not over yet."""
        assert self._view.steps is not None
        return min(self._view.steps.stop, int(time.time() // self._step)) - 1

    def hold(self) -> None:
        """Read all kept steps once, so that replaying `at` step by step reads nothing more."""
        self._cells.hold()

    def at(self, last: int, width: int = STEPS, spikes: bool = True) -> Findings:
        """Judge `width` steps, up to and with `last`. Without `spikes`, only `drift` is sure."""
        steps = range(last + 1 - width, last + 1)
        cells = self._cells.read(steps)
        busy = np.flatnonzero(np.bincount(cells.key))
        key, rank, marks, values = self._followed(cells, busy)

        def series(cells: Cells, rows: Indices, steps: range) -> Series:
            parts, ranks = [], np.unique(rank[rows]).tolist() or [0]
            for some in (rows[rank[rows] == each] for each in ranks):  # rows are in order of rank
                row, mark = np.full(len(self._cells.keys), -1), np.zeros(len(self._cells.keys))
                row[key[some]], mark[key[some]] = np.arange(len(some)), marks[some]
                found = values(cells.value, mark[cells.key])
                parts.append(cells.series(row[cells.key], len(some), steps, found))
            return Series(*map(np.vstack, zip(*parts, strict=True)))

        def earlier(rows: Indices, lag: int) -> Series:
            then = range(steps.start - lag, steps.stop - lag)
            return series(self._cells.read(then, np.unique(key[rows])), rows, then)

        recent, tests = series(cells, np.arange(len(key)), steps), np.bincount(key)[key]
        found = lasting(recent, earlier, self._step, np.where(tests > 2, tests, 1.0), spikes)
        # The commonest category only mirrors the others, so it speaks for its key last.
        kind = 2 * abs(found.drift) + abs(found.spike)
        order = np.lexsort([rank, -found.log_bayes_factor, rank == 0, -kind, key])
        best = order[np.unique(key[order], return_index=True)[1]]
        names = list(self._cells.keys)
        return Findings(
            steps,
            [names[i] for i in key[best].tolist()],
            Verdicts(*(column[best] for column in found)),  # type: ignore[arg-type]
            self._outcomes(marks[best]),
            recent.take(best),
        )

    def levels(self, findings: Findings) -> tuple[Floats, Floats]:
        """Each key's share, mean or quantile outside its drift or spike, and inside it."""
        found, series = findings.verdicts, findings.series
        sides = (series.only(side).pooled().mean[:, 0] for side in (found.outside, found.inside))
        usual, new = sides
        if self._quantile is not None:
            rows = np.flatnonzero(found.drift | found.spike)
            values = quantile_values(self.amounts(findings, rows), self._quantile)
            usual[rows], new[rows] = values[::2], values[1::2]
        return usual, new

    def amounts(self, findings: Findings, rows: Indices) -> Samples:
        """For each of these keys in turn, those outside its drift or spike, and those inside."""
        view, found = self._view, findings.verdicts
        assert isinstance(view, AmountView)
        read = view.by_step([findings.keys[i] for i in rows.tolist()], findings.steps)
        places = rows[read.key], read.step - findings.steps.start
        is_inside, is_outside = found.inside[places], found.outside[places]
        labels = np.where(is_inside | is_outside, 2 * read.key + is_inside, -1)
        return Samples.of(read.histograms.merged(labels, 2 * len(rows)))

    def _outcomes(self, marks: Floats) -> list[str] | None:
        if isinstance(self._view, AmountView):
            return None
        if isinstance(self._view, YesOrNo):
            return [self._view.category] * len(marks)
        names = list(self._cells.outcomes)
        return [names[int(mark)] for mark in marks.tolist()]

    @property
    def _step(self) -> int:
        assert self._view.model.step
        return self._view.model.step

    def _followed(
        self, cells: Cells, busy: Indices
    ) -> tuple[Indices, Indices, Floats, Callable[[Floats, Floats], Floats]]:
        """Each series' key, rank within its key and mark, and a cell's value given that mark."""
        view, first = self._view, np.zeros_like(busy)
        if isinstance(view, YesOrNo) or view.kind.yes:
            yes = view.category if isinstance(view, YesOrNo) else view.yes(None)
            mark = self._cells.outcomes[SUCCESS if view.kind.keeps_rows else yes]
            return busy, first, np.full(len(busy), mark), _is_same
        if not isinstance(view, AmountView):
            return *_commonest(cells, list(self._cells.outcomes)), _is_same
        if self._quantile is None:
            return busy, first, np.zeros(len(busy)), lambda mean, _: mean
        usual = _usual_buckets(cells, busy, self._quantile)
        return busy, first, usual, lambda bucket, mark: np.sign(bucket - mark)


def _is_same(outcomes: Floats, marks: Floats) -> Floats:
    same: Floats = (outcomes == marks).astype(np.float64)
    return same


def _commonest(cells: Cells, names: list[str]) -> tuple[Indices, Indices, Floats]:
    """The key, the rank and the place of each key's commonest outcomes, in order of rank."""
    size = len(names) or 1
    pairs, which = np.unique(cells.key * size + cells.value.astype(np.intp), return_inverse=True)
    key, outcome = np.divmod(pairs, size)
    by_name = np.argsort(np.argsort(np.array(names, object)))  # stores list them in any order
    order = np.lexsort([by_name[outcome], -np.bincount(which, cells.n), key])
    rank = np.arange(len(key)) - key.searchsorted(key)
    kept = np.argsort(rank, kind="stable")[: np.count_nonzero(rank < COMMONEST)]
    return key[kept], rank[kept], outcome[order][kept].astype(np.float64)


def _usual_buckets(cells: Cells, busy: Indices, quantile: float) -> Floats:
    """For each key, the median over its steps of the bucket that holds the step's quantile.

    Unlike the quantile of all steps together, it is not carried off by a spike.
    """
    if not len(busy):
        return np.zeros(0)
    step = cells.step - cells.step.min()
    shape = len(busy), int(step.max()) + 1
    places = busy.searchsorted(cells.key) * shape[1] + step
    order = np.argsort(places, kind="stable")  # a step's buckets are in order already
    n = np.bincount(places, cells.n, shape[0] * shape[1])
    ranks = n.cumsum() - n + np.ceil(quantile * n * (1 - 2.0**-50))
    holders = order[cells.n[order].cumsum().searchsorted(ranks).clip(max=len(order) - 1)]
    return medians(cells.value[holders].reshape(shape), n.reshape(shape) > 0)[:, 0]
