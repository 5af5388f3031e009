"""Some keys' amounts by stratum, as `compare` judges them."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from streamer.inference.buckets import Floats, amounts_of
from streamer.inference.capping import together
from streamer.inference.histograms import Histograms, Places
from streamer.inference.samples import Samples
from streamer.inference.two_means import MeanArms
from streamer.inference.two_quantiles import QuantileArms
from streamer.queries.amounts.view import AmountView
from streamer.queries.comparing import CompareQuestion, Strata, kept_steps
from streamer.store.protocol import Store


@dataclass(frozen=True)
class StratifiedAmounts:
    """Histograms, each of one key in one stratum."""

    keys: int
    key: Places
    strata: Strata
    weights: Floats
    histograms: Histograms

    @classmethod
    def read(
        cls, store: Store, view: AmountView, question: CompareQuestion, keys: Sequence[str]
    ) -> "StratifiedAmounts":
        places, scale = np.arange(len(keys)), view.model.scale
        if not (kept := kept_steps(view)):
            strata = Strata(np.zeros_like(places), 1, 0)
            return cls(len(keys), places, strata, np.ones(len(keys)), view.histograms(keys))
        at = float(kept[-1] * (view.model.step or 0))
        dated = AmountView(store, msgspec.structs.replace(question, at=at)).by_step(keys)
        strata = Strata.of(dated.step, dated.histograms.observations * 1.0, len(keys))
        if view.steps is not None:
            return cls(len(keys), dated.key, strata, dated.weights, dated.histograms)
        # The totals are read last, so that on a live stream they hold all that the steps do.
        key = np.append(places, dated.key)
        both = Histograms.joined(scale, [view.histograms(keys), dated.histograms.negated()])
        histograms = Histograms.joined(scale, [both.merged(key, len(keys)), dated.histograms])
        strata = strata._replace(of_rows=np.append(np.zeros_like(places), strata.of_rows))
        return cls(len(keys), key, strata, np.ones(len(key)), histograms)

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
