"""The belief about one key's amounts: their mean, spread and quantiles, and how sure those are."""

import heapq
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import structs

from streamer.core.segments import Segment
from streamer.errors import BadRequest
from streamer.inference.buckets import amounts_of
from streamer.inference.dispersion import FEWEST_STEPS
from streamer.inference.means import mean_interval
from streamer.inference.order_statistics import chance_of, counted_above
from streamer.inference.samples import Samples
from streamer.inference.statistic import draw
from streamer.queries.amounts.dispersion import of_means
from streamer.queries.amounts.estimates import (
    Interval,
    QuantileEstimate,
    intervals,
    number,
    numbers,
    quantile_tables,
)
from streamer.queries.amounts.view import AmountView
from streamer.queries.belief import BeliefQuestion, BusiestQuestion
from streamer.queries.dispersion import Dispersion, steps_to_judge
from streamer.queries.notebook import amounts_table
from streamer.queries.question import AboutCounts, Answer, Behind, Span
from streamer.store.protocol import Reading, Store


class UniformRange(Answer, frozen=True, kw_only=True):
    """The likeliest uniform distribution, which is the smallest that holds all the amounts."""

    low: float
    high: float
    outside: float
    """The chance that the next amount is outside it: 2 / (n + 1), or less if amounts can tie."""
    widened: Interval
    """The ends of a uniform distribution, estimated without bias. None under a half-life."""


class AboveAmount(Answer, frozen=True, kw_only=True):
    """The chance that the next amount is above `amount`."""

    amount: float
    probability: float
    interval: tuple[float, float]
    observations: tuple[float, float]
    """At least and at most so many were above it. They differ if it cuts a bucket."""


class Bucket(Answer, frozen=True, kw_only=True):
    """`count` amounts were from `low` to `high`, both included."""

    low: float
    high: float
    count: float


class AmountBelief(Answer, frozen=True, kw_only=True):
    """A number is None where there are too few amounts for it."""

    model: str
    key: str
    kind: Literal["amount"]
    observations: float
    effective_observations: float | None = None
    """Under a half-life: how many unweighted amounts would say as much."""
    sum: float
    min: float | None
    max: float | None
    mean: float | None
    level: float
    interval: Interval
    """Of the mean."""
    dispersion: dict[str, Dispersion] | None = None
    """Under "mean", if that varies from step to step more than chance allows."""
    sd: float | None
    quantiles: dict[str, QuantileEstimate]
    range: UniformRange | None
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    above: AboveAmount | None = None
    """This and the fields below are there only when the question asks for them."""
    buckets: list[Bucket] | None = None
    draws: list[float] | None = None
    """From the posterior of the question's quantile, or else of the mean."""

    def _repr_html_(self) -> str:
        return amounts_table(self)


class AmountBusiest(Answer, frozen=True, kw_only=True):
    model: str
    kind: Literal["amount"]
    total: int
    """How many keys have observations."""
    keys: list[AmountBelief]
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None


def belief(store: Store, question: BeliefQuestion) -> AmountBelief:
    q = question
    if q.above is not None and not math.isfinite(q.above):
        raise BadRequest.of_option("above", "must be a finite number")
    view = AmountView(store, q)
    [answer], sample = _beliefs(view, [str(q.key)], q.quantile, q.level)
    return structs.replace(
        answer,
        above=None if q.above is None else _above(sample, q.above, q.level),
        buckets=_buckets(sample) if q.buckets else None,
        draws=_draws(sample, q.quantile, q.draws, q.seed) if q.draws else None,
    )


def plain_beliefs(
    store: Store, reading: Reading, keys: Sequence[str], level: float
) -> list[AmountBelief]:
    """What `belief` gives for each key with no other option, read and computed together."""
    view = AmountView(store, AboutCounts(model=reading.model.name), reading=reading)
    return _beliefs(view, keys, None, level)[0]


def busiest(store: Store, question: BusiestQuestion) -> AmountBusiest:
    view = AmountView(store, question)
    totals = view.totals()
    keys = heapq.nsmallest(question.limit, totals, key=lambda key: (-totals[key], key))
    return AmountBusiest(
        model=view.model.name,
        kind="amount",
        total=len(totals),
        keys=_beliefs(view, keys, None, question.level)[0],
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )


def _beliefs(
    view: AmountView, keys: Sequence[str], quantile: float | None, level: float
) -> tuple[list[AmountBelief], Samples]:
    if view.steps is None:
        keys, s = view.samples(keys)
    else:
        rows = view.by_step(keys)
        keys, s = rows.keys, view.pooled(rows.histograms, rows.step, rows.key, len(rows.keys))
    plain = mean_interval(s, level)
    varying: list[dict[str, Dispersion] | None] = [None] * len(keys)
    if len(judged := steps_to_judge(view, keys)) >= FEWEST_STEPS:
        rows = view.by_step(keys, judged) if view.steps is None else rows
        varying = list(of_means(rows, judged, s, plain, level))
    lowest, highest, means = (numbers(column, s) for column in (s.lowest, s.highest, s.mean))
    ends, tables = intervals(*plain), quantile_tables(s, quantile, level)
    span, found = view.span, []
    for i, (key, n) in enumerate(zip(keys, s.effective.tolist(), strict=True)):
        found.append(
            AmountBelief(
                model=view.model.name,
                key=key,
                kind="amount",
                observations=number(s.observations.item(i)),
                effective_observations=number(n) if view.half_life else None,
                sum=number(s.sums.item(i)),
                min=lowest[i],
                max=highest[i],
                mean=means[i],
                level=level,
                interval=ends[i],
                dispersion=varying[i],
                sd=number(math.sqrt(s.variance[i])) if n > 1 else None,
                quantiles=tables[i],
                range=_range(lowest[i], highest[i], n, is_weighted=bool(view.half_life)),
                span=span,
                segment=view.segment,
                warnings=view.warnings,
            )
        )
    return found, s


def _range(
    low: float | None, high: float | None, n: float, is_weighted: bool
) -> UniformRange | None:
    if low is None or high is None:
        return None
    widened = None
    if n >= 2 and not is_weighted:
        gap = (high - low) / (n - 1)
        widened = number(low - gap), number(high + gap)
    return UniformRange(low=low, high=high, outside=2 / (n + 1), widened=widened)


def _above(sample: Samples, amount: float, level: float) -> AboveAmount:
    counted = counted_above(sample, amount)
    chance, low, high = (each.item() for each in chance_of(counted, sample.effective, level))
    least, most = (number(n.item() * _weight(sample)) for n in (counted.least, counted.most))
    return AboveAmount(
        amount=number(amount), probability=chance, interval=(low, high), observations=(least, most)
    )


def _buckets(sample: Samples) -> list[Bucket]:
    ends = (amounts_of(units, sample.scale) for units in sample.bounds[:2])
    rows = np.array([*ends, sample.counts * _weight(sample)]).T.tolist()
    return [Bucket(low=number(low), high=number(high), count=number(n)) for low, high, n in rows]


def _draws(sample: Samples, quantile: float | None, size: int, seed: int | None) -> list[float]:
    rng = np.random.default_rng(seed)
    return draw(sample, quantile, size, rng).ravel().tolist() if sample.effective.item() else []


def _weight(sample: Samples) -> float:
    """Of one effective amount."""
    return sample.observations.item() / max(sample.effective.item(), 1)
