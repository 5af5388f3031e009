"""What a belief about amounts says when the steps' means vary more than chance allows."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from streamer.inference import dispersion
from streamer.inference.buckets import Floats
from streamer.inference.samples import Samples, on_their_side
from streamer.queries.amounts.view import Steps
from streamer.queries.dispersion import Dispersion


def of_means(
    rows: Steps, judged: range, whole: Samples, ends: tuple[Floats, Floats], level: float
) -> Iterator[dict[str, Dispersion] | None]:
    """For each key of `whole`, from its `judged` steps. The interval holds the plain `ends`."""
    each, z = Samples.of(rows.histograms), -special.ndtri((1 - level) / 2)
    kept = np.flatnonzero((rows.step >= judged.start) & (rows.step < judged.stop))
    starts = np.searchsorted(rows.key[kept], np.arange(1, len(whole)))
    for i, own in enumerate(np.split(kept, starts)[: len(whole)]):
        n, mean = each.effective[own], whole.mean[i]
        found = dispersion.of_amounts(n, n * (each.mean[own] - mean), (n - 1) * each.variance[own])
        if not (found.is_beyond_chance() and math.isfinite(ends[0][i])):
            yield None
            continue
        half = z * math.sqrt(found.inflation(level) * whole.variance[i] / whole.effective[i])
        wider = np.array([min(mean - half, ends[0][i]), max(mean + half, ends[1][i])])
        low, high = on_their_side(wider, whole.lowest[i], whole.highest[i]).tolist()
        yield {"mean": Dispersion.of(found, (low, high))}
