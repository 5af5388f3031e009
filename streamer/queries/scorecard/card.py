"""Each metric of some units, for each variant against the control."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from streamer.core.experiments import Experiment
from streamer.experiments.contributions import EXCLUDED, UNITS
from streamer.inference.samples import in_amounts
from streamer.inference.shipping import Rule, Shipping
from streamer.inference.strata import pooling_misleads
from streamer.queries.amounts.estimates import number
from streamer.queries.question import Answer
from streamer.queries.scorecard.results import Sums
from streamer.queries.verdict import bounded

Finding: TypeAlias = Literal["better", "worse", "unsure"]
Guardrail: TypeAlias = Literal["holds", "broken", "unsure"]


class Result(Answer, frozen=True, kw_only=True):
    """One metric in one variant. The control has only `units`, `sum` and `mean`."""

    units: int
    sum: float
    mean: float | None
    """None without units."""
    lift: float | UnsetType | None = UNSET
    """The mean's difference from the control's, over the size of that. None if that is 0."""
    lift_interval: tuple[float, float] | UnsetType | None = UNSET
    """It holds however often it is looked at. None while the control's mean may be 0."""
    finding: Finding | None = None
    guardrail: Guardrail | None = None
    adjusted: bool = False
    """The variants' shares moved, so the lift compares them step by step and not by `mean`."""


class Card:
    """The control is the first of `variants`. The `judged` that follow it may be shipped."""

    def __init__(self, experiment: Experiment, variants: Sequence[str], sums: Sums) -> None:
        self.experiment, self.variants, self.sums = experiment, variants, sums
        self.judged = range(1, len(experiment.split or variants))
        self.names = list(experiment.metrics)
        self.n = sums.counted(UNITS).sum(axis=-1)
        self.units = dict(zip(variants, map(int, self.n), strict=True))
        self.excluded = int(sums.counted(EXCLUDED).sum())
        metrics = experiment.metrics.items()
        self._arms = [sums.arms(name, metric.is_yes_or_no) for name, metric in metrics]
        self._contrasts = [arms.against(0) for arms in self._arms]
        goals = experiment.goals
        rules = [Rule(name in goals, m.margin, m.lower_is_better) for name, m in metrics]
        self.shipping = Shipping(self._contrasts, rules, len(self.judged))
        self.metrics = {name: self._results(place) for place, name in enumerate(self.names)}

    def _results(self, place: int) -> dict[str, Result]:
        within, pooled = self._contrasts[place], self._arms[place].pooled().against(0)
        totals, scale = self.sums.total(self.names[place]), self.sums.model.scale
        sums = in_amounts(scale, totals, 1)
        means = in_amounts(scale, totals, self.n.clip(1).astype(np.int64).astype(object))
        is_adjusted = pooling_misleads(pooled, within)
        lifts = np.where(is_adjusted, within.lift, pooled.lift).tolist()
        intervals = bounded(*within.lift_interval(self.shipping.alphas[place]))
        change, guardrail = self.shipping.changes[place], self.shipping.guardrails.get(place)
        findings = np.select([change.passes, change.fails], ["better", "worse"], "unsure").tolist()
        held = [None] * len(self.n)
        if guardrail:
            either = [guardrail.passes, guardrail.fails]
            held = np.select(either, ["holds", "broken"], "unsure").tolist()
        results = {}
        for at, (variant, units) in enumerate(self.units.items()):
            mean = number(float(means[at])) if units else None
            results[variant] = Result(units=units, sum=number(float(sums[at])), mean=mean)
            if at:
                results[variant] = replace(
                    results[variant],
                    lift=lifts[at] if np.isfinite(lifts[at]) else None,
                    lift_interval=intervals[at],
                    finding=findings[at],
                    guardrail=held[at],
                    adjusted=bool(is_adjusted[at]),
                )
        return results
