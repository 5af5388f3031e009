"""Which key produced these outcomes? Bayes' rule, and with many outcomes naive Bayes."""

import heapq
import math
from collections import Counter
from typing import Annotated

import numpy as np
from msgspec import Meta

from streamer.core.priors import Prior
from streamer.core.segments import Segment
from streamer.errors import BadRequest, Conflict, quoted
from streamer.inference.bayes import naive_bayes
from streamer.queries import prior_warnings
from streamer.queries.grid import Grid, grid_of, stated_prior
from streamer.queries.key_prior import KeyPrior, key_probabilities
from streamer.queries.question import AboutCounts, Answer, Behind, Label, Span
from streamer.queries.view import View
from streamer.store.protocol import Store


class ClassifyQuestion(AboutCounts, frozen=True, kw_only=True):
    """The probability of each key, given some outcomes that one of them produced; or none."""

    given: Annotated[
        tuple[Label, ...],
        Meta(max_length=1_000_000, description="Each outcome seen, as often as it was"),
    ] = ()
    key_prior: KeyPrior = None
    limit: Annotated[int, Meta(ge=1, le=10_000, description="How many keys")] = 20


class Candidate(Answer, frozen=True, kw_only=True):
    key: str
    probability: float
    key_prior: float


class Classification(Answer, frozen=True, kw_only=True):
    """`keys` has the likeliest first."""

    model: str
    prior: Prior
    given: dict[str, int]
    unseen: dict[str, int]
    """Outcomes that an open model has never seen. They are left out of `given`, and say nothing."""
    evidence: float
    log_evidence: float
    """The probability of `given`, which for a long list underflows to 0, and its logarithm."""
    total: int
    keys: list[Candidate]
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None


def classify(store: Store, question: ClassifyQuestion) -> Classification:
    view = View(store, question)
    grid = classes_of(view)
    known, asked = set(grid.outcomes), Counter(map(view.name_of, question.given))
    unseen = {name: n for name, n in asked.items() if name not in known}
    if unseen and view.model.outcomes:
        view.yes(next(iter(unseen)))  # a declared model has no such outcome, and says so
    for name in unseen:
        if len(unseen) == len(asked) and "," in name and known.issuperset(name.split(",")):
            raise BadRequest(f"{quoted(name)} is one outcome, and an unseen one; give each apart")

    before = key_probabilities(grid, question.key_prior)
    given = np.array([asked.get(name, 0) for name in grid.outcomes], float)
    after, log_evidence = naive_bayes(before, grid.prior, grid.cells, given)
    if not given.any():
        log_evidence = 0.0  # and not the rounding of the keys' sum
    order = zip((-after).tolist(), grid.keys, before.tolist(), strict=True)
    return Classification(
        model=view.model.name,
        prior=stated_prior(view),
        given={name: n for name, n in asked.items() if name in known},
        unseen=unseen,
        evidence=math.exp(log_evidence),
        log_evidence=log_evidence,
        total=len(grid.keys),
        keys=[
            Candidate(key=key, probability=-negated, key_prior=key_prior)
            for negated, key, key_prior in heapq.nsmallest(question.limit, order)
        ],
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )


def classes_of(view: View) -> Grid:
    grid = grid_of(view, [(0, view.rows())])
    if not grid.keys:
        within = " in that span" if view.span else " yet"
        raise Conflict(f'"{view.model.name}" has no observations{within}, so no keys to tell apart')
    view.warnings += prior_warnings.of_grid(view, grid)
    return grid
