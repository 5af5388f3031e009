"""Named counts as arrays, and arrays back as named numbers, for questions about many cells."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from streamer.core.priors import SMALLEST, Prior
from streamer.inference.posterior import Floats
from streamer.inference.sparse import Indices, SparseCounts, merge_others
from streamer.inference.summary import summary
from streamer.kinds.coin import COIN_OUTCOMES, FAILURE
from streamer.queries.question import Answer, Categories
from streamer.queries.view import Counts, View
from streamer.queries.yes_or_no import YesOrNo
from streamer.store.protocol import LISTED


class Grid(NamedTuple):
    """`cells` index `keys` and `outcomes`. `prior` may end with one more entry, for all others."""

    keys: list[str]
    outcomes: Sequence[str]
    prior: Floats
    cells: SparseCounts

    def only(self, kept: Indices) -> "Grid":
        """The same counts, with all outcomes but these merged into one that has no name."""
        prior, place = merge_others(self.prior, kept)
        cells = self.cells._replace(outcome=place[self.cells.outcome])
        return Grid(self.keys, [self.outcomes[i] for i in kept], prior, cells)

    def largest(self, weights: Floats, most: int) -> Indices:
        """The outcomes to list: all in their own order, or if too many, those that weigh most."""
        if len(self.outcomes) <= most:
            return np.arange(len(self.outcomes))
        return np.argsort(-weights[: len(self.outcomes)], kind="stable")[:most]

    def named(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.outcomes, values.tolist(), strict=False))

    def named_counts(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.outcomes, map(whole, values.tolist()), strict=False))


class Estimate(Answer, frozen=True, kw_only=True):
    """The heart of a belief. `observations` includes outcomes that the tables do not list."""

    observations: float
    counts: dict[str, float]
    predictive: dict[str, float]
    interval: dict[str, tuple[float, float]]


def grid_of(
    view: View,
    tables: Iterable[tuple[int, Mapping[str, Counts]]],
    category: Categories | None = None,
) -> Grid:
    """The grid of some (step, rows by key). With a `category`, it is that against all others."""
    keys: dict[str, int] = defaultdict(count().__next__)
    seen: dict[str, int] = defaultdict(count().__next__)
    row_key, row_step, row_size, outcome, n = *(array("q") for _ in range(4)), array("d")
    for step, table in tables:
        rows = table.values()
        row_key.extend([keys[key] for key, row in table.items() if row])
        row_size.extend(filter(None, map(len, rows)))
        row_step.extend([step] * (len(row_key) - len(row_step)))
        outcome.extend(map(seen.__getitem__, chain.from_iterable(rows)))
        n.extend(chain.from_iterable(row.values() for row in rows))
    outcomes = COIN_OUTCOMES if isinstance(view, YesOrNo) else view.outcomes_with(seen)
    place = np.zeros(len(seen), np.intp)
    for index, name in enumerate(outcomes):
        if name in seen:
            place[seen[name]] = index
    key_of, step_of = np.repeat([row_key, row_step], row_size, axis=1).astype(np.intp)
    # Sums of floats depend on their order, and each store lists its counts in an order of its own.
    names = sorted(keys)
    rank = np.argsort(np.array([keys[name] for name in names], np.intp))
    cells = SparseCounts(rank[key_of], step_of, place[np.array(outcome, np.intp)], np.array(n))
    cells = cells.take(np.lexsort([cells.outcome, cells.key, cells.step]))
    if isinstance(view, YesOrNo) and view.is_merged:
        alpha, beta = view.priors
        has_others = beta or FAILURE in seen  # a live stream may just have brought the first
        prior = [alpha, max(beta, SMALLEST)] if has_others else [alpha]
        return Grid(names, [view.category], np.array(prior), cells)
    grid = Grid(names, outcomes, view.prior_of(outcomes), cells)
    return grid if category is None else grid.only(np.array([outcomes.index(view.yes(category))]))


def estimates(grid: Grid, counts: Floats, level: float) -> list[Estimate]:
    """The belief that follows from each row of `counts`."""
    predictive, lows, highs = summary(grid.prior + counts, level, slice(len(grid.outcomes)))
    return [
        Estimate(
            observations=whole(float(row.sum())),
            counts=grid.named_counts(row),
            predictive=grid.named(shares),
            interval=dict(zip(grid.outcomes, zip(low, high, strict=True), strict=True)),
        )
        for row, shares, low, high in zip(
            counts, predictive, lows.tolist(), highs.tolist(), strict=True
        )
    ]


def stated_prior(view: View) -> Prior:
    """The prior used: by outcome if the model declares a listable few, and else as it was given."""
    if view.model.outcomes is None or view.outcome_count > LISTED:
        return view.prior
    outcomes = view.outcomes
    return dict(zip(outcomes, map(whole, view.prior_of(outcomes).tolist()), strict=True))


def whole(number: float) -> float:
    """14 rather than 14.0."""
    return int(number) if number.is_integer() else number
