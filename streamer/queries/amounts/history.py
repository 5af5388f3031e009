"""The belief about one key's amounts, step by step."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from streamer.core.segments import Segment
from streamer.errors import BadRequest
from streamer.inference.means import mean_interval
from streamer.inference.running_samples import running_samples
from streamer.inference.samples import Samples
from streamer.queries.amounts.estimates import (
    Interval,
    QuantileEstimate,
    intervals,
    number,
    numbers,
    quantile_tables,
)
from streamer.queries.amounts.view import AmountView, Steps
from streamer.queries.history import HistoryQuestion, Timeline
from streamer.queries.question import Answer, Behind, Span
from streamer.store.protocol import Store

MOST_CELLS = 20_000_000
"""Of steps × buckets."""


class AmountStep(Answer, frozen=True, kw_only=True):
    """The step's own `observations` and `sum`, unweighted, and the belief at its end."""

    start: str
    observations: float
    sum: float
    mean: float | None
    interval: Interval
    quantiles: dict[str, QuantileEstimate]


class AmountHistory(Answer, frozen=True, kw_only=True):
    """`steps` starts at the key's first observation in the span, and skips none after it."""

    model: str
    key: str
    kind: Literal["amount"]
    quantile: float | None
    level: float
    rolling: str | None
    steps: list[AmountStep]
    span: Span | None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None


def history(store: Store, question: HistoryQuestion) -> AmountHistory:
    key, view = str(question.key), AmountView(store, question, needs_steps=True)
    timeline, rows = Timeline(view, question), view.by_step([key], view.steps)
    return AmountHistory(
        model=view.model.name,
        key=key,
        kind="amount",
        quantile=question.quantile,
        level=question.level,
        rolling=timeline.rolling,
        steps=list(_steps(view, question, timeline, rows)) if len(rows.step) else [],
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )


def _steps(
    view: AmountView, question: HistoryQuestion, timeline: Timeline, rows: Steps
) -> Iterator[AmountStep]:
    drawn, weights = timeline.steps(int(rows.step[0]), int(rows.step[-1]))
    shown, each = drawn[-question.limit :], Samples.of(rows.histograms)
    if len(shown) > (most := MOST_CELLS // len(np.unique(each.buckets))):
        raise BadRequest.of_option("limit", f"must be at most {most:,} for so many buckets")
    totals = zip(each.observations.tolist(), each.sums.tolist(), strict=True)
    own, steps = dict(zip(rows.step.tolist(), totals, strict=True)), iter(shown)
    for s in running_samples(each, rows.step, shown, weights):
        means, ends = numbers(s.mean, s), intervals(*mean_interval(s, question.level))
        tables = quantile_tables(s, question.quantile, question.level)
        for mean, interval, table, step in zip(means, ends, tables, steps, strict=False):
            n, total = map(number, own.get(step, (0.0, 0.0)))
            yield AmountStep(
                start=view.start_of(step),
                observations=n,
                sum=total,
                mean=mean,
                interval=interval,
                quantiles=table,
            )
