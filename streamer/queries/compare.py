"""An A/B test: which key has the best rate, by how much, and whether it is safe to say so."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta

from streamer.errors import BadRequest, quoted, suggestion
from streamer.inference.best import best_and_loss
from streamer.inference.lift import lift_intervals
from streamer.inference.posterior import Floats
from streamer.inference.sample_ratio import check_split
from streamer.inference.sequential import ALPHA, leader
from streamer.queries.question import Answer, Label, Level, Span
from streamer.queries.rates import (
    AboutRates,
    KeyRate,
    LowerIsBetter,
    Rates,
    key_rates,
    named_rows,
    rates_of,
)
from streamer.queries.view import Counts, View
from streamer.queries.yes_or_no import YesOrNo
from streamer.store.protocol import Store

MOST_KEYS = 100


class CompareQuestion(AboutRates, frozen=True, kw_only=True):
    """Which key has the best rate. `winner` stays honest however often this is asked."""

    keys: Annotated[
        tuple[Label, ...],
        Meta(max_length=MOST_KEYS, description="The baseline, then the others; or none, for all"),
    ] = ()
    lower_is_better: LowerIsBetter = False
    split: Annotated[
        str | list[float] | None, Meta(description="Each key's planned share of the trials: 50,50")
    ] = None
    level: Level = 0.95


class Compared(KeyRate, frozen=True, kw_only=True):
    p_best: float
    expected_loss: float
    """The rate that is given up, on average, by choosing this key and not the best."""
    lift: float | None
    """This key's predictive over the first key's, less 1. None for the first key."""
    lift_interval: tuple[float, float] | None
    """None for the first key, and if that key's rate may be as good as 0."""


class Split(Answer, frozen=True, kw_only=True):
    """The trials against the plan. A `mismatch` points to a fault in assignment or logging."""

    planned: list[float]
    chi_square: float
    p_value: float
    mismatch: bool


class Comparison(Answer, frozen=True, kw_only=True):
    model: str
    category: str
    prior: dict[str, float]
    level: float
    lower_is_better: bool
    keys: list[Compared]
    winner: str | None
    p_value: float
    """Of the leader against its closest rival, valid at any look. A winner needs 0.05 or less."""
    verdict: str
    warnings: list[str]
    split: Split | None = None
    span: Span | None = None


def compare(store: Store, question: CompareQuestion) -> Comparison:
    named = [str(key) for key in question.keys]
    if len(named) == 1:  # one key is no comparison, so "a,b" can only be a list
        named = named[0].split(",")
    view = YesOrNo(store, question, question.category)
    rows = named_rows(view, named)
    if not 2 <= len(rows) <= MOST_KEYS:
        found = f"you named {len(rows)}" if named else f'"{view.model.name}" has {len(rows):,}'
        raise BadRequest(f"name from 2 to {MOST_KEYS} keys to compare; {found}")
    keys, rates = list(rows), rates_of(view, rows.values())
    trials = rates.successes + rates.failures
    split = None if question.split is None else _split(question.split, trials)

    compared = _compared(keys, rates, question)
    favourite = max(compared, key=lambda key: key.p_best)
    good, bad = (rates.successes, rates.failures)[:: -1 if question.lower_is_better else 1]
    place, p_value = leader(good, bad)
    # A strong prior can favour another key than the counts do; then nothing is settled.
    is_won = p_value <= ALPHA and keys[int(place)] == favourite.key

    warnings = view.warnings + _unseen(view, rows)
    if split and split.mismatch:
        warnings.append(_mismatch(split, trials))
    return Comparison(
        model=view.model.name,
        category=rates.category,
        prior=rates.prior,
        level=question.level,
        lower_is_better=question.lower_is_better,
        keys=compared,
        winner=favourite.key if is_won else None,
        p_value=float(p_value),
        verdict=_verdict(compared, bool(is_won), split),
        warnings=warnings,
        split=split,
        span=view.span,
    )


def _compared(keys: Sequence[str], rates: Rates, question: CompareQuestion) -> list[Compared]:
    p_best, loss = best_and_loss(*rates.seeking(question.lower_is_better))
    lifts = [None, *lift_intervals(*rates.seeking(False), question.level)]
    fields = list(key_rates(rates, keys, range(len(keys)), question.level))
    return [
        Compared(
            **own,
            p_best=float(p_best[i]),
            expected_loss=float(loss[i]),
            lift=own["predictive"] / fields[0]["predictive"] - 1 if i else None,
            lift_interval=lifts[i],
        )
        for i, own in enumerate(fields)
    ]


def _split(plan: str | list[float], trials: Floats) -> Split:
    try:
        parts = np.array(plan.split(",") if isinstance(plan, str) else plan, dtype=np.float64)
    except ValueError:
        parts = np.empty(0)
    if len(parts) != len(trials) or not ((parts >= 1e-9) & (parts <= 1e15)).all():
        raise BadRequest(
            f"the split {quoted(plan)} must have a positive number for each of the "
            f"{len(trials)} keys, with commas between, like 50,50"
        )
    planned = parts / parts.sum()
    chi_square, p_value, mismatch = check_split(trials, planned)
    return Split(
        planned=planned.tolist(), chi_square=chi_square, p_value=p_value, mismatch=mismatch
    )


def _mismatch(split: Split, trials: Floats) -> str:
    seen, planned = (
        " / ".join(f"{share:.1%}" for share in shares)
        for shares in (trials / trials.sum(), split.planned)
    )
    return (
        f"traffic is split {seen}, not {planned} as planned (χ² = {split.chi_square:.4g}, "
        f"p = {split.p_value:.2g}); check assignment and logging before trusting the result"
    )


def _unseen(view: View, rows: Mapping[str, Counts]) -> list[str]:
    """A mistyped key answers with the prior, which must not pass unnoticed."""
    unseen = [key for key, row in rows.items() if not row]
    if not unseen:
        return []
    is_cheap = view.steps is None and view.reading.keys * len(unseen) <= 1_000
    known = view.totals().keys() - rows.keys() if is_cheap else ()
    when = "" if view.steps is None else " in this time"
    return [f"{quoted(key)} has no observations{when}{suggestion(key, known)}" for key in unseen]


def _verdict(compared: Sequence[Compared], is_won: bool, split: Split | None) -> str:
    first, second, *_ = sorted(compared, key=lambda key: -key.p_best)
    percent = "over 99.9%" if first.p_best > 0.999 else f"{first.p_best:.1%}"
    chance = f"({percent} likely to be best)"
    if not any(key.trials for key in compared):
        return "No winner yet: there are no observations."
    if is_won:
        text = f"{quoted(first.key)} wins {chance}"
    elif first.p_best - second.p_best < 1e-6:
        text = f"No winner yet: {quoted(first.key)} and {quoted(second.key)} are level"
    else:
        text = f"No winner yet: {quoted(first.key)} leads {chance}, but it could still be luck"
    return text + ("; traffic does not match the plan." if split and split.mismatch else ".")
