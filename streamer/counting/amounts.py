"""A column of amounts, and many such columns added up into histograms."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.core.amounts import Scale
from streamer.core.models import Model
from streamer.core.observations import Histogram
from streamer.core.outcomes import Outcome, counts_of
from streamer.core.written_histograms import in_units
from streamer.counting.coded import Coded
from streamer.errors import BadObservation
from streamer.inference.buckets import Floats, Ints, amounts_of, buckets_of, units_of
from streamer.inference.histograms import Histograms
from streamer.store.histogram_table import HistogramTable, labelled

_MOST_WAITING = 50_000


@dataclass(frozen=True)
class Amounts:
    """How often each happened is in its row's outcome."""

    values: Floats
    histograms: NDArray[np.object_] | None = None
    """A row that has one has the value NaN, and any other has None."""

    def __getitem__(self, rows: NDArray[Any]) -> "Amounts":
        return Amounts(
            self.values[rows], None if self.histograms is None else self.histograms[rows]
        )

    def written(self) -> Iterable[tuple[int, Histogram]]:
        """The rows that have a histogram."""
        held = self.histograms
        rows = [] if held is None else np.flatnonzero(np.isnan(self.values)).tolist()
        return zip(rows, [] if held is None else held[rows].tolist(), strict=True)

    def unfit(self, model: Model) -> dict[int, BadObservation]:
        """By position, those that the model's scale has no place for."""
        scale = model.scale
        large = np.flatnonzero(abs(self.values) > scale.limit).tolist()
        errors = {at: scale.too_large(model.name, self.values[at]) for at in large}
        for at, histogram in self.written():
            if Scale.of(histogram.resolution, histogram.digits) != scale:
                errors[at] = BadObservation(
                    f'"{model.name}" has a resolution of {scale.resolution:g} and {scale.digits} '
                    f"digits, and this histogram {histogram.resolution:g} and {histogram.digits}"
                )
        return errors


class AmountCells:
    """One model's amounts by key and step. They wait as columns, and are added up in bulk."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self._keys: list[str] = []
        self._columns: list[tuple[Ints, Floats, Ints]] = []
        self._tables: list[HistogramTable] = []
        self._unmerged = self._merged = 0  # cells

    def add(
        self, keys: NDArray[np.object_], outcomes: Coded[Outcome], steps: Ints, amounts: Amounts
    ) -> None:
        outcomes = outcomes.compact()
        times = np.array([sum(counts_of(each).values()) for each in outcomes.values], np.int64)
        times = times[outcomes.codes]
        for at, histogram in amounts.written():
            self._keep(HistogramTable([keys[at]], steps[at : at + 1], read_histogram(histogram)))
        rows = np.flatnonzero((times > 0) & ~np.isnan(amounts.values))
        self._keys += keys[rows].tolist()
        self._columns.append((steps[rows], amounts.values[rows], times[rows]))
        if len(self._keys) >= _MOST_WAITING:
            self._add_up()

    def table(self) -> HistogramTable:
        self._add_up()
        self._merge()
        return self._tables[0]

    def _add_up(self) -> None:
        if self._keys:
            in_steps, values, times = map(np.concatenate, zip(*self._columns, strict=True))
            keys, steps, labels = labelled(self._keys, in_steps)
            units, scale = units_of(values, self._scale), self._scale
            weights = None if (times == 1).all() else times
            found = Histograms.of_units(scale, units, labels, len(keys), weights)
            self._keys, self._columns = [], []
            self._keep(HistogramTable(keys, steps, found))

    def _keep(self, table: HistogramTable) -> None:
        """Merging when the cells have doubled keeps both time and memory in step with them."""
        self._tables.append(table)
        self._unmerged += len(table.histograms.counts)
        if self._unmerged > self._merged + _MOST_WAITING:
            self._merge()

    def _merge(self) -> None:
        if len(self._tables) != 1:
            self._tables = [HistogramTable.joined(self._scale, self._tables).summed()]
        self._unmerged, self._merged = 0, len(self._tables[0].histograms.counts)


def read_histogram(histogram: Histogram) -> Histograms:
    given = in_units(histogram)
    scale = given.scale
    ends = amounts_of(np.array([scale.units(histogram.min), scale.units(histogram.max)]), scale)
    return Histograms(
        scale,
        np.array([given.sum], object),
        np.array([given.squares], object),
        ends[:1],
        ends[1:],
        np.array([given.grain]),
        np.zeros(len(given.edges), np.intp),
        buckets_of(np.array(given.edges), scale.digits),
        np.array(given.counts),
    ).merged(np.zeros(1, np.intp), 1)
