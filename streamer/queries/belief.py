"""The belief about one key: how likely each outcome is, and how sure that is."""

import heapq
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from streamer.inference import posterior
from streamer.inference.posterior import Floats
from streamer.observations import DEFAULT_KEY, Kind
from streamer.queries.deeper import Above, Arrays, DeeperQuestion, Density, Next, NextCounts, deeper
from streamer.queries.grid import whole
from streamer.queries.notebook import belief_table
from streamer.queries.question import AboutCounts, Answer, Level, Span, Text
from streamer.queries.view import Counts, View
from streamer.store.protocol import LISTED, Store


class BeliefQuestion(DeeperQuestion, frozen=True, kw_only=True):
    """The belief about one key. A key that has never been seen answers with the prior."""

    key: Text = DEFAULT_KEY


class Rest(Answer, frozen=True, kw_only=True):
    """The categories that a belief does not list, taken together."""

    categories: int
    counts: float
    predictive: float


class Belief(Answer, frozen=True, kw_only=True):
    """Each table maps an outcome to a number. `map` and `mle` are None where none exists."""

    model: str
    key: str
    kind: Kind
    observations: float
    alpha: float | None = None
    beta: float | None = None
    counts: dict[str, float]
    prior: dict[str, float]
    posterior: dict[str, float]
    predictive: dict[str, float]
    map: dict[str, float] | None
    mle: dict[str, float] | None
    level: float
    interval: dict[str, tuple[float, float]]
    rest: Rest | None = None
    span: Span | None = None
    hdi: dict[str, tuple[float, float] | None] | None = None
    """This and the fields below are there only when the question asks for them."""
    above: Above | None = None
    next: Next | None = None
    next_counts: NextCounts | None = None
    log_likelihood: float | None = None
    log_evidence: float | None = None
    density: Density | None = None
    draws: dict[str, list[float]] | None = None

    def _repr_html_(self) -> str:
        return belief_table(self)


class BusiestQuestion(AboutCounts, frozen=True, kw_only=True):
    """The beliefs about the keys with the most observations."""

    level: Level = 0.95
    limit: Annotated[int, Meta(ge=1, le=1_000, description="How many keys")] = 20


class Busiest(Answer, frozen=True, kw_only=True):
    model: str
    kind: Kind
    total: int
    """How many keys have observations."""
    keys: list[Belief]
    span: Span | None = None


def belief(store: Store, question: BeliefQuestion) -> Belief:
    key = str(question.key)
    view = View(store, question, key)
    row = view.row(key)
    answer = belief_of(view, key, row, question.level)
    if question.is_plain:
        return answer
    arrays = Arrays(*pseudo_count_arrays(view, row))
    return structs.replace(answer, **deeper(view, question, arrays, list(answer.predictive)))


def plain_beliefs(store: Store, model: str, keys: Sequence[str], level: float) -> list[Belief]:
    """What `belief` gives for each key with no other option, in far fewer trips to the store."""
    view = View(store, AboutCounts(model=model), keys[0])
    if len(keys) == 1 or view.outcome_count > LISTED:  # long rows are best fetched one by one
        rows = [view.row(key) for key in keys]
    else:
        rows = [*store.rows_of(view.entry, keys)]
    return [belief_of(view, key, row, level) for key, row in zip(keys, rows, strict=True)]


def busiest(store: Store, question: BusiestQuestion) -> Busiest:
    view = View(store, question)
    totals = view.totals()
    keys = heapq.nsmallest(question.limit, totals, key=lambda key: (-totals[key], key))
    return Busiest(
        model=view.model.name,
        kind=view.model.kind,
        total=len(totals),
        keys=[belief_of(view, key, view.row(key), question.level) for key in keys],
        span=view.span,
    )


def belief_of(view: View, key: str, row: Counts, level: float) -> Belief:
    names, prior, counts = pseudo_count_arrays(view, row)
    a = prior + counts
    listed = _likeliest(names, a) if len(a) > LISTED else slice(None)
    shown = names if isinstance(listed, slice) else [names[i] for i in listed]

    def table(values: Floats) -> dict[str, float]:
        return dict(zip(shown, values[listed].tolist(), strict=True))

    predictive, mode, mle = posterior.predictive(a), posterior.mode(a), posterior.mle(counts)
    low, high = posterior.interval(a[listed], posterior.others(prior, counts)[listed], level)
    rest = None
    if len(shown) < len(a):
        rest = Rest(
            categories=len(a) - len(shown),
            counts=whole(float(np.delete(counts, listed).sum())),
            predictive=float(np.delete(predictive, listed).sum()),
        )
    pseudo_counts = {name: whole(value) for name, value in table(a).items()}
    alpha, beta = pseudo_counts.values() if view.model.kind == "coin" else (None, None)
    return Belief(
        model=view.model.name,
        key=key,
        kind=view.model.kind,
        observations=sum(row.values()),
        alpha=alpha,
        beta=beta,
        counts={name: row.get(name, 0) for name in shown},
        prior={name: whole(value) for name, value in table(prior).items()},
        posterior=pseudo_counts,
        predictive=table(predictive),
        map=None if mode is None else table(mode),
        mle=None if mle is None else table(mle),
        level=level,
        interval=dict(zip(shown, zip(low.tolist(), high.tolist(), strict=True), strict=True)),
        rest=rest,
        span=view.span,
    )


def pseudo_count_arrays(view: View, row: Counts) -> tuple[Sequence[str], Floats, Floats]:
    """Names, prior and counts over all of the model's outcomes. The names may stop short.

    In a large open model with one prior for all, the categories that this key has not seen are all
    alike, so they come last and their names are never read.
    """
    if view.outcome_count > LISTED and not view.model.outcomes and isinstance(view.prior, float):
        counts = np.zeros(max(view.outcome_count, len(row)))
        counts[: len(row)] = list(row.values())
        return list(row), np.full(len(counts), view.prior), counts
    names = view.outcomes_with(row)
    return names, view.prior_of(names), np.array([row.get(name, 0) for name in names], dtype=float)


def _likeliest(names: Sequence[str], a: Floats) -> list[int]:
    """The places of the LISTED named outcomes with the most pseudo-counts; ties go by name."""
    named = a[: len(names)]
    least = np.partition(named, -LISTED)[-LISTED] if len(named) > LISTED else 0.0
    above = sorted(np.flatnonzero(named > least).tolist(), key=lambda i: (-named[i], names[i]))
    tied = np.flatnonzero(named == least).tolist()
    return [*above, *heapq.nsmallest(LISTED - len(above), tied, key=names.__getitem__)]
