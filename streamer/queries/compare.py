"""An A/B test: which key has the best rate, by how much, and whether it is safe to say so."""

from collections.abc import Sequence

import numpy as np

from streamer.core.segments import Segment
from streamer.errors import BadRequest
from streamer.inference.best import best_and_loss
from streamer.inference.lift import lift_intervals
from streamer.inference.posterior import Floats
from streamer.inference.two_rates import RateArms
from streamer.queries import prior_warnings
from streamer.queries.compare_warnings import warnings_of
from streamer.queries.comparing import CompareQuestion, Strata, kept_steps
from streamer.queries.question import Answer, Behind, Span
from streamer.queries.rates import KeyRate, Rates, key_rates, named_rows, rates_of
from streamer.queries.traffic_split import Split, split_of
from streamer.queries.verdict import Contest, lift_intervals_of
from streamer.queries.yes_or_no import YesOrNo
from streamer.store.protocol import Store

Lift = tuple[float | None, tuple[float, float] | None]


class Compared(KeyRate, frozen=True, kw_only=True):
    p_best: float
    expected_loss: float
    """The rate that is given up, on average, by choosing this key and not the best."""
    lift: float | None
    """This key's predictive over the first key's, less 1. None for the first key."""
    lift_interval: tuple[float, float] | None
    """The belief at this look. None for the first key, and if its rate may be as good as 0."""
    anytime_lift_interval: tuple[float, float] | None
    """It holds however often it is looked at. None for the first key, and while it has no bound."""
    beaten: bool
    """Another key is surely better."""


class Comparison(Answer, frozen=True, kw_only=True):
    model: str
    category: str
    prior: dict[str, float]
    level: float
    lower_is_better: bool
    keys: list[Compared]
    adjusted: bool
    """The keys' shares moved, so P(best), loss and lift compare them step by step, not in total."""
    winner: str | None
    p_value: float
    """Of the leader against its closest rival, valid at any look. A winner needs 0.05 or less."""
    more_traffic: int | None
    """About how many more trials, of all keys together, a winner needs if its lead holds."""
    verdict: str
    warnings: list[str]
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None
    split: Split | None = None
    span: Span | None = None
    segment: Segment | None = None


def compare(store: Store, question: CompareQuestion) -> Comparison:
    view = YesOrNo(store, question, question.category)
    for option in ("quantile", "cap"):
        if getattr(question, option) is not None:
            raise BadRequest.of_option(option, f'is about amounts, and "{question.model}" has none')
    rows = named_rows(view, question.named)
    question.check_count(rows)
    keys, rates = list(rows), rates_of(view, rows.values())
    view.warnings += prior_warnings.of_comparison(view, keys, rates)
    arms, steps = _by_stratum(view, keys, rates)
    contest = Contest(keys, arms.pooled() if question.pooled else arms, question.lower_is_better)
    split = None if question.split is None else split_of(question.split, contest.n)

    fair = _adjusted(view, rates, contest) if contest.is_adjusted else rates
    p_best, loss = best_and_loss(*fair.seeking(question.lower_is_better))
    lifts = _lifts(view, rates, contest, question.level)
    anytime = lift_intervals_of(contest.to_first, 1 - question.level)
    verdict = contest.verdict(p_best, split, "trials")
    return Comparison(
        model=view.model.name,
        category=rates.category,
        prior=rates.prior,
        level=question.level,
        lower_is_better=question.lower_is_better,
        keys=[
            Compared(
                **own,
                p_best=float(p_best[i]),
                expected_loss=float(loss[i]),
                lift=lifts[i][0],
                lift_interval=lifts[i][1],
                anytime_lift_interval=anytime[i],
                beaten=bool(contest.standings.beaten[i]),
            )
            for i, own in enumerate(key_rates(rates, keys, range(len(keys)), question.level))
        ],
        adjusted=contest.is_adjusted,
        winner=verdict.winner,
        p_value=float(contest.standings.p_value),
        more_traffic=verdict.more_traffic,
        verdict=verdict.text,
        warnings=warnings_of(view, question, contest, split, steps),
        split=split,
        span=view.span,
        segment=view.segment,
    )


def _by_stratum(view: YesOrNo, keys: Sequence[str], totals: Rates) -> tuple[RateArms, int]:
    """And how many steps it is from the first that has counts to the last."""
    whole = np.array([totals.successes, totals.failures])
    if not (kept := kept_steps(view)):
        return RateArms(*whole[..., None]), 0
    histories = [view.history(key, kept) for key in keys]
    rows = rates_of(view, [row for history in histories for row in history.values()])
    steps = np.array([step for history in histories for step in history], np.int64)
    places = np.repeat(np.arange(len(keys)), list(map(len, histories)))
    strata = Strata.of(steps, rows.successes + rows.failures, len(keys))
    weights = np.array(list(map(view.weight, steps.tolist())))
    counts = np.zeros((2, len(keys), strata.size))
    for table, column in zip(counts, (rows.successes, rows.failures), strict=True):
        np.add.at(table, (places, strata.of_rows), column * weights)
    if view.steps is None:  # on a live stream, the steps may be a little ahead of the totals
        counts[..., 0] = np.maximum(whole - counts.sum(axis=-1), 0)
    return RateArms(*counts), strata.steps


def _adjusted(view: YesOrNo, totals: Rates, contest: Contest) -> Rates:
    """Each key as far from the leader as it was within strata, and as sure as those make it."""
    contrast, anchor = contest.to_leader, contest.anchor
    rate, n = contrast.baseline[anchor] + contrast.difference, contrast.sizes[1].copy()
    n[contest.leader] = contrast.sizes[0][anchor]
    successes = np.where(n > 0, n * rate.clip(0, 1), totals.successes)
    return _with_counts(view, totals, successes, np.where(n > 0, n - successes, totals.failures))


def _lifts(view: YesOrNo, totals: Rates, contest: Contest, level: float) -> list[Lift]:
    lifts = [(None, None), *_over_first(totals, level)]
    contrast, overlaps = contest.to_first, contest.standings.overlap[0]
    for place in np.flatnonzero(overlaps[1:]) + 1 if contest.is_adjusted else ():
        # Two samples of one size, so that the prior pulls on both alike.
        n = 2 * overlaps[place]
        successes = n * np.array([contrast.baseline[place], contrast.value[place]])
        [lifts[place]] = _over_first(_with_counts(view, totals, successes, n - successes), level)
    return lifts


def _over_first(rates: Rates, level: float) -> list[Lift]:
    predictive = rates.a / (rates.a + rates.b)
    lifts = (predictive[1:] / predictive[0] - 1).tolist()
    return list(zip(lifts, lift_intervals(*rates.seeking(False), level), strict=True))


def _with_counts(view: YesOrNo, rates: Rates, successes: Floats, failures: Floats) -> Rates:
    alpha, beta = view.priors
    counts = successes, failures, alpha + successes, beta + failures
    return Rates(rates.category, rates.prior, *counts)
