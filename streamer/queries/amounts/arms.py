"""Some keys' amounts by stratum, as `compare` judges them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.inference.buckets import Floats, amounts_of
from streamer.inference.capping import together
from streamer.inference.histograms import Histograms, Places
from streamer.inference.samples import Samples
from streamer.inference.two_means import MeanArms
from streamer.inference.two_quantiles import QuantileArms
from streamer.queries.amounts.view import AmountView
from streamer.queries.comparing import Strata, kept_steps


@dataclass(frozen=True)
class StratifiedAmounts:
    """Histograms, each of one key in one stratum."""

    keys: int
    key: Places
    strata: Strata
    weights: Floats
    histograms: Histograms

    def samples(self, by_stratum: Floats | None = None) -> Samples:
        """One for each key. `by_stratum` has a further weight for each key and stratum."""
        further = 1 if by_stratum is None else by_stratum[self.key, self.strata.of_rows]
        return self._grouped(self.weights * further, self.key, self.keys)

    def arms(self, quantile: float | None) -> MeanArms | QuantileArms:
        shape = self.keys, self.strata.size
        labels = np.ravel_multi_index((self.key, self.strata.of_rows), shape)
        s = self._grouped(self.weights, labels, shape[0] * shape[1])
        if quantile is None:
            variances = s.variance * (1 - 1 / s.effective.clip(1))
            return MeanArms(*(each.reshape(shape) for each in (s.observations, s.sums, variances)))
        whole = together(self.histograms)
        return QuantileArms(
            quantile,
            amounts_of(np.array(whole.bounds[:2]), s.scale),
            s.observations.reshape(shape),
            *np.divmod(s.owners, shape[1]),
            np.searchsorted(whole.buckets, s.buckets),
            s.counts * s.observations[s.owners] / s.effective[s.owners],
        )

    def _grouped(self, weights: Floats, labels: Places, size: int) -> Samples:
        if (weights == 1).all():
            return Samples.of(self.histograms.merged(labels, size))
        return Samples.weighted(self.histograms, weights, labels, size)


def by_stratum(view: AmountView, keys: Sequence[str]) -> StratifiedAmounts:
    """`keys` must be distinct."""
    dated, places = view.by_step(keys, kept_steps(view)), np.arange(len(keys))
    strata = Strata.of(dated.step, dated.histograms.observations, len(keys))
    if view.steps is not None:
        return StratifiedAmounts(len(keys), dated.key, strata, dated.weights, dated.histograms)
    # The totals are read last, so that on a live stream they hold all that the steps do.
    labels, totals = view.lifetime(keys)
    both = Histograms.joined(totals.scale, [totals, dated.histograms.negated()])
    undated = both.merged(np.append(labels, dated.key), len(keys))
    key = np.append(places, dated.key)
    return StratifiedAmounts(
        len(keys),
        key,
        strata._replace(of_rows=np.append(np.zeros_like(places), strata.of_rows)),
        np.ones(len(key)),
        Histograms.joined(totals.scale, [undated, dated.histograms]),
    )
