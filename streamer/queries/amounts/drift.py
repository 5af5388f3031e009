"""Has the mean or a quantile of a key's amounts changed, when, and from what to what?"""

import heapq
import math
from typing import Literal

import numpy as np

from streamer.core.segments import Segment
from streamer.errors import BadRequest
from streamer.inference.changepoint import THRESHOLD
from streamer.inference.order_statistics import quantile_values
from streamer.inference.samples import Samples
from streamer.inference.shifts import shifts
from streamer.queries.amounts.estimates import AmountEstimate, estimate_fields, number
from streamer.queries.amounts.view import AmountView
from streamer.queries.drift import DriftQuestion
from streamer.queries.lasting_report import Direction, Finding, LastingReport, Spike, without_window
from streamer.queries.question import Answer, Behind, Span
from streamer.store.protocol import Store


class AmountChange(Answer, frozen=True, kw_only=True):
    """The likeliest change."""

    time: str
    """The start of the first step after it."""
    earliest: str
    latest: str
    """If there was a change, its time lies in this range with probability 95%."""
    size: float
    """How far the value moved, up or down."""
    before: AmountEstimate
    after: AmountEstimate


class AmountKeyDrift(Answer, frozen=True, kw_only=True):
    key: str
    drift: bool
    """Whether a change is at least 99% probable and `min_change` in size, and lasts if it must."""
    probability: float | None
    log_bayes_factor: float | None
    change: AmountChange | None
    """The last three are None unless the key has amounts in at least two steps."""
    finding: Finding | None = None
    direction: Direction | None = None
    """With `lasting`. Then only "drift" and "small" have a direction and a change."""


class AmountDrift(Answer, frozen=True, kw_only=True):
    """`keys` holds the key asked about, or else those that changed, strongest evidence first."""

    model: str
    kind: Literal["amount"]
    quantile: float | None
    min_change: float
    level: float
    drift: bool
    changed: int
    total: int
    """Of `total` keys with amounts in the span, `changed` have drifted."""
    keys: list[AmountKeyDrift]
    span: Span | None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    lasting: bool = False
    spikes: list[Spike] = []
    """With `lasting`: of keys without drift, up to `limit`, the most recent first."""


def drift(store: Store, question: DriftQuestion) -> AmountDrift:
    q = question
    view = AmountView(store, without_window(q) if q.lasting else q, needs_steps=True)
    if math.isinf(q.min_change):
        raise BadRequest.of_option("min_change", "must be a finite number")
    if q.lasting:
        return _lasting(view, q)
    rows = view.by_step(list(map(str, q.among if q.key is None else [q.key])) or None)
    busy, series = np.unique(rows.key, return_inverse=True)
    names = [rows.keys[i] for i in busy.tolist()]
    pooled = view.pooled(rows.histograms, rows.step, series, len(busy))
    found = shifts(Samples.of(rows.histograms), series, rows.weights, pooled, q.quantile)

    # Only a key that may be shown needs its two sides.
    probability, log_factor = found.probability, found.log_bayes_factor
    is_split = (np.bincount(series) > 1) & ((probability >= THRESHOLD) | (q.key is not None))
    labels = 2 * series + (np.arange(len(series)) >= found.row[series])
    labels[~is_split[series]] = -1
    sides = view.pooled(rows.histograms, rows.step, labels, 2 * len(busy))
    values = sides.mean if q.quantile is None else quantile_values(sides, q.quantile)
    size = abs(values[1::2] - values[::2])
    drifted = (probability >= THRESHOLD) & (size >= q.min_change) & (size > 0)

    listed = np.flatnonzero(drifted if q.key is None else is_split).tolist()
    shown = heapq.nsmallest(q.limit, listed, lambda i: (-log_factor[i], names[i]))
    places = np.array([[2 * i, 2 * i + 1] for i in shown], np.intp).ravel()
    estimates = estimate_fields(sides.take(places), q.quantile, q.level)
    keys = []
    for i in shown:
        time, earliest, latest = (view.start_of(int(rows.step[row[i]])) for row in found[1:])
        change = AmountChange(
            time=time,
            earliest=earliest,
            latest=latest,
            size=number(size.item(i)),
            before=AmountEstimate(**next(estimates)),
            after=AmountEstimate(**next(estimates)),
        )
        keys.append(
            AmountKeyDrift(
                key=names[i],
                drift=bool(drifted[i]),
                probability=probability.item(i),
                log_bayes_factor=log_factor.item(i),
                change=change,
            )
        )
    if q.key is not None and not keys:
        untested = dict.fromkeys(["probability", "log_bayes_factor", "change"])
        keys = [AmountKeyDrift(key=str(q.key), drift=False, **untested)]
    return AmountDrift(
        model=view.model.name,
        kind="amount",
        quantile=q.quantile,
        min_change=q.min_change,
        level=q.level,
        drift=bool(drifted.any()),
        changed=int(drifted.sum()),
        total=len(busy),
        keys=keys,
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )


def _lasting(view: AmountView, question: DriftQuestion) -> AmountDrift:
    report = LastingReport(view, question)
    sides = report.watch.amounts(report.findings, np.array(report.shown, np.intp))
    each = (AmountEstimate(**f) for f in estimate_fields(sides, question.quantile, question.level))
    changes = [
        AmountChange(**report.change(i), before=next(each), after=next(each)) for i in report.shown
    ]
    keys = [AmountKeyDrift(**fields) for fields in report.keys(changes)]
    return AmountDrift(keys=keys, quantile=question.quantile, **report.fields())
