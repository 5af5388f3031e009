"""The model as one joint distribution over keys and outcomes."""

import heapq
from typing import Annotated

import numpy as np
from msgspec import Meta

from streamer.core.observations import KindName
from streamer.core.priors import Prior
from streamer.core.segments import Segment
from streamer.inference.bayes import marginal
from streamer.inference.posterior import predictive
from streamer.queries import prior_warnings
from streamer.queries.grid import grid_of, stated_prior, whole
from streamer.queries.key_prior import KeyPrior, key_probabilities
from streamer.queries.question import AboutCounts, Answer, Behind, Categories, Span
from streamer.queries.view import View
from streamer.store.protocol import Store


class TableQuestion(AboutCounts, frozen=True, kw_only=True):
    """Joint, marginal and conditional probabilities. They take in all keys, listed or not."""

    key_prior: KeyPrior = None
    category: Annotated[Categories | None, Meta(description="List only this outcome")] = None
    limit: Annotated[int, Meta(ge=1, le=1_000, description="How many keys, likeliest first")] = 20
    columns: Annotated[int, Meta(ge=1, le=200, description="How many outcomes")] = 20


class TableRow(Answer, frozen=True, kw_only=True):
    """One key. `probability` is its marginal, and each table maps an outcome to a number."""

    key: str
    observations: float
    probability: float
    counts: dict[str, float]
    joint: dict[str, float]
    outcome_given_key: dict[str, float]
    key_given_outcome: dict[str, float]


class Table(Answer, frozen=True, kw_only=True):
    model: str
    kind: KindName
    prior: Prior
    total: int
    """How many keys have observations."""
    categories: int
    """How many outcomes the model has."""
    outcomes: dict[str, float]
    """The marginal probability of each listed outcome."""
    keys: list[TableRow]
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None


def table(store: Store, question: TableQuestion) -> Table:
    view = View(store, question)
    grid = grid_of(view, [(0, view.rows())], question.category)
    view.warnings += prior_warnings.of_grid(view, grid)
    of_key = key_probabilities(grid, question.key_prior)
    grid = grid.only(grid.largest(marginal(of_key, grid.prior, grid.cells), question.columns))
    of_outcome = marginal(of_key, grid.prior, grid.cells)

    order = [
        (-p, key, i) for i, (p, key) in enumerate(zip(of_key.tolist(), grid.keys, strict=True))
    ]
    shown = [i for _, _, i in heapq.nsmallest(question.limit, order)]
    place = np.full(len(grid.keys), len(shown))
    place[shown] = np.arange(len(shown))
    shape = (len(shown) + 1, len(grid.prior))
    counts = grid.cells.dense(place[grid.cells.key], grid.cells.outcome, shape)[:-1]
    conditional = predictive(grid.prior + counts)
    joint = of_key[shown, None] * conditional
    return Table(
        model=view.model.name,
        kind=view.model.kind,
        prior=stated_prior(view),
        total=len(grid.keys),
        categories=view.outcome_count,
        outcomes=grid.named(of_outcome) if shown else {},
        keys=[
            TableRow(
                key=grid.keys[i],
                observations=whole(float(counts[row].sum())),
                probability=float(of_key[i]),
                counts=grid.named_counts(counts[row]),
                joint=grid.named(joint[row]),
                outcome_given_key=grid.named(conditional[row]),
                key_given_outcome=grid.named(np.minimum(joint[row] / of_outcome, 1)),
            )
            for row, i in enumerate(shown)
        ],
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )
