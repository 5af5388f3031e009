"""One key's belief, step by step."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from streamer.core.models import MAX_STEPS
from streamer.core.observations import DEFAULT_KEY, KindName
from streamer.core.times import format_duration, parse_duration
from streamer.inference.running import running_counts
from streamer.queries.grid import estimates, grid_of, whole
from streamer.queries.question import AboutCounts, Answer, Categories, Label, Level, Span
from streamer.queries.view import View
from streamer.queries.yes_or_no import view_of_steps
from streamer.store.protocol import Store

MOST_OUTCOMES = 10


class HistoryQuestion(AboutCounts, frozen=True, kw_only=True):
    """One key's belief at the end of each step: cumulative over the span, or rolling."""

    key: Annotated[Label, Meta(description="The key to follow")] = DEFAULT_KEY
    rolling: Annotated[
        str | int | None, Meta(description="Rest each step's belief on only this much time: 7d")
    ] = None
    category: Annotated[
        Categories | None, Meta(description="Follow this outcome, not the ten commonest")
    ] = None
    level: Level = 0.95
    limit: Annotated[
        int, Meta(ge=1, le=MAX_STEPS, description="List only the last so many steps")
    ] = MAX_STEPS


class Step(Answer, frozen=True, kw_only=True):
    """What happened in one step, unweighted, and the belief at its end."""

    start: str
    observations: float
    counts: dict[str, float]
    predictive: dict[str, float]
    interval: dict[str, tuple[float, float]]


class History(Answer, frozen=True, kw_only=True):
    """`steps` starts at the key's first observation in the span, and skips none after it."""

    model: str
    key: str
    kind: KindName
    prior: dict[str, float]
    level: float
    rolling: str | None
    steps: list[Step]
    span: Span | None
    warnings: list[str] = []


def history(store: Store, question: HistoryQuestion) -> History:
    key = str(question.key)
    view = view_of_steps(store, question, question.category)
    assert view.model.step
    rolling = None
    if question.rolling is not None:
        rolling = -(parse_duration(question.rolling) // -view.model.step)
    rows = view.history(key)
    grid = grid_of(view, ((step, {key: row}) for step, row in rows.items()), question.category)
    totals = grid.cells.summed(grid.cells.outcome, len(grid.prior))
    grid = grid.only(grid.largest(totals, MOST_OUTCOMES))

    steps = []
    if rows:
        assert view.steps
        drawn = range(min(rows), _last_step(view, max(rows)) + 1)
        cells, shape = grid.cells, (len(drawn), len(grid.prior))
        counts = cells.dense(cells.step - drawn.start, cells.outcome, shape)
        weights = np.array([view.weight(view.steps[-1] - age) for age in range(len(drawn))], float)
        shown = slice(-question.limit, None)
        beliefs = estimates(grid, running_counts(counts, weights[:rolling])[shown], question.level)
        steps = [
            Step(
                start=view.start_of(step),
                observations=whole(float(own.sum())),
                counts=grid.named_counts(own),
                predictive=belief.predictive,
                interval=belief.interval,
            )
            for step, own, belief in zip(drawn[shown], counts[shown], beliefs, strict=True)
        ]
    return History(
        model=view.model.name,
        key=key,
        kind=view.model.kind,
        prior=grid.named_counts(grid.prior),
        level=question.level,
        rolling=format_duration(rolling * view.model.step) if rolling else None,
        steps=steps,
        span=view.span,
        warnings=view.warnings,
    )


def _last_step(view: View, last_busy: int) -> int:
    """The end of the span; but for a model idle for longer than it keeps, its newest step."""
    assert view.steps and view.model.step and view.model.keep
    newest = max(last_busy, view.reading.newest or last_busy)
    is_idle = view.steps[-1] - newest > view.model.keep // view.model.step
    return newest if is_idle else view.steps[-1]
