"""An amount model's counts, as observations that hold histograms."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from streamer.core.models import Entry
from streamer.core.observations import Histogram, Observation
from streamer.core.times import LONG_AGO
from streamer.core.written_histograms import spelled
from streamer.inference.buckets import edges_of
from streamer.store.histogram_table import HistogramTable
from streamer.store.protocol import Store


def observations(store: Store, entry: Entry, steps: Iterable[int]) -> Iterator[Observation]:
    """Those of these steps, and then what is left of the lifetime histograms."""
    assert entry.model
    scale = entry.model.scale
    taken = HistogramTable.joined(scale, [])
    for step in steps:
        table = store.histograms(entry, steps=range(step, step + 1)).summed()
        yield from _written(entry.name, table, step * (entry.model.step or 0))
        negated = table._replace(histograms=table.histograms.negated())
        taken = HistogramTable.joined(scale, [taken, negated]).for_life()
    rest = HistogramTable.joined(scale, [store.histograms(entry), taken]).for_life()
    yield from _written(entry.name, rest, LONG_AGO)


def _written(model: str, table: HistogramTable, when: int) -> Iterator[Observation]:
    h, scale = table.histograms, table.histograms.scale
    edges = [
        spelled(edge, scale.exponent) for edge in edges_of(h.buckets, scale.digits)[0].tolist()
    ]
    cells = pairwise(np.searchsorted(h.owners, np.arange(len(h) + 1)).tolist())
    for key, row, (start, stop) in sorted(zip(table.keys, range(len(h)), cells, strict=True)):
        if start < stop:
            histogram = Histogram(
                scale.resolution,
                scale.digits,
                buckets=dict(zip(edges[start:stop], h.counts[start:stop].tolist(), strict=True)),
                sum=spelled(h.sums[row], scale.exponent),
                squares=spelled(h.squares[row], 2 * scale.exponent),
                min=float(h.lowest[row]),
                max=float(h.highest[row]),
                grain=spelled(1, scale.exponent + int(h.grains[row])),
            )
            yield Observation(model, key, time=when, histogram=histogram)
