"""The prior that best explains a model's keys, so that a new key starts like the others."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streamer.core.priors import LARGEST, SMALLEST, Prior
from streamer.core.segments import Segment
from streamer.inference import fitting
from streamer.inference.fitting import Fit, NoFit
from streamer.inference.posterior import Floats
from streamer.inference.prior_effects import is_swamped
from streamer.queries.grid import Grid, grid_of, whole
from streamer.queries.outcomes import OutcomeView
from streamer.queries.question import AboutCounts, Answer, Behind, Span
from streamer.queries.rates import AboutRates
from streamer.queries.view import View
from streamer.store.protocol import Reader, Store

WHY_NOT: dict[NoFit, str] = {
    "one_key": "No fit: it takes at least two keys with observations.",
    "one_outcome": "No fit: every observation has had the same outcome.",
    "one_observation": "No fit: with one observation each, keys cannot be seen to differ.",
    "too_far": "No fit: no key has had more than one outcome, so the likeliest prior shrinks to 0.",
    "too_close": "No finite fit: the keys differ too little, as if they all shared the same rates.",
}
CHANCE = 1.353
"""The gain in log likelihood that keys with the same rates pass one time in twenty."""


class FitPriorQuestion(AboutRates, frozen=True, kw_only=True):
    """The maximum-likelihood prior across keys. It changes nothing: to use it, define the model.

    With a `category`, the fit is a Beta for it against the rest, who share their part by counts.
    """


class FittedPrior(Answer, frozen=True, kw_only=True):
    model: str
    prior: dict[str, float] | None
    """As a definition takes it. None if there is no fit, and then `reason` says why."""
    strength: float | None
    """The sum of the prior: how many observations it weighs as much as."""
    reason: NoFit | None
    verdict: str
    keys: int
    observations: float
    current_prior: Prior
    """The prior that the fit would replace. It has no bearing on the fit."""
    category: str | None = None
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None


class _Fitting(NamedTuple):
    view: View
    category: str | None
    grid: Grid
    groups: fitting.Places
    """For each outcome, which of the fitted pseudo-counts it has a part of."""
    fit: Fit | NoFit


def fit_prior(store: Store, question: FitPriorQuestion) -> FittedPrior:
    view, yes, grid, _, fit = _fit(store, question)
    totals = grid.cells.summed(grid.cells.outcome, len(grid.outcomes))
    prior = grid.named(fit.prior) if isinstance(fit, Fit) else None
    return FittedPrior(
        model=view.model.name,
        prior=prior,
        strength=float(fit.prior.sum()) if isinstance(fit, Fit) else None,
        reason=None if isinstance(fit, Fit) else fit,
        verdict=_verdict(fit, len(grid.keys), totals) if isinstance(fit, Fit) else WHY_NOT[fit],
        keys=len(grid.keys),
        observations=whole(float(totals.sum())),
        current_prior=(view if question.prior is None else View(store, question)).prior,
        category=yes,
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )


def prior_for(store: Reader, question: AboutCounts) -> tuple[Prior, list[str]]:
    """What the prior `fitted` stands for in any question, and what to warn of."""
    view, _, grid, groups, fit = _fit(store, question)
    if isinstance(fit, Fit):
        doubt = "the keys differ too little to rule out chance, so the fitted prior is uncertain"
        return grid.named(fit.prior), [doubt] if fit.gain < CHANCE else []
    totals = grid.cells.summed(grid.cells.outcome, len(grid.outcomes))
    if not totals.any():
        return view.prior, ["there are no observations to fit a prior to, so it is the model's"]
    unseen = int(np.count_nonzero(totals == 0))  # which share half an observation
    shares = np.where(totals > 0, totals, min(float(totals.sum()), 1) / 2 / (unseen or 1))
    shares /= shares.sum()
    # A Beta with far less than a half on one side is all but sure that the rate is 0 or 1.
    sides = np.bincount(groups, shares)
    weight = 0.5 / sides.min() if len(sides) == 2 and sides.all() else 1
    if fit == "too_close" and len(sides) > 2:
        weight = _among_alike(grid, shares)
    prior = (weight * shares).clip(SMALLEST, LARGEST)
    return grid.named(prior), [
        f"no prior fits, since {WHY_NOT[fit].partition(': ')[2][:-1]}; this one has the shares of "
        f"all keys together, and a weight of {weight:,.0f}"
    ]


def _among_alike(grid: Grid, shares: Floats) -> float:
    """The weight that gives the rarest outcome a half, unless that overrules some key's counts.

    With a weight of 1, a rare word that one class happens to lack would rule that class out.
    """
    keys, _, outcomes, counts = grid.cells
    weight, totals = 0.5 / float(shares[outcomes].min()), grid.cells.summed(keys)[keys]
    return 1 if is_swamped(counts, totals, weight * shares[outcomes], weight).any() else weight


def _fit(store: Reader, question: AboutCounts) -> _Fitting:
    """Of the model's own outcomes, with several categories apart, as a definition takes it."""
    question, yes, hits = replace(question, prior=None), None, set[str]()
    if (category := getattr(question, "category", None)) is not None:
        named = OutcomeView(store, store.read(question.model), question)
        yes = named.yes(category)
        question, hits = replace(question, category=None), set(named.several or [yes])
    view = View(store, question)
    grid = grid_of(view, [(0, view.rows())])
    names, (keys, _, outcomes, counts) = grid.outcomes, grid.cells
    groups = np.array([name in hits if hits else i for i, name in enumerate(names)], np.intp)
    fit = fitting.fit_prior(keys, groups[outcomes], counts)
    if isinstance(fit, Fit):
        totals = grid.cells.summed(outcomes, len(names))
        fit = Fit(_shared_out(fit.prior, groups, totals), fit.gain)
    return _Fitting(view, yes, grid, groups, fit)


def _shared_out(fitted: Floats, groups: fitting.Places, totals: Floats) -> Floats:
    """Each outcome's part, by its counts, of its group's pseudo-count."""
    fitted = np.pad(fitted, (0, groups.max() + 1 - len(fitted)))
    seen = (totals > 0) & (fitted[groups] > 0)
    # The likeliest value for an outcome never seen is 0, which would rule it out for good.
    prior = np.full(len(totals), fitted.sum() / (2 * totals.sum() + 2))
    prior[seen] = totals[seen] / np.bincount(groups, totals)[groups][seen] * fitted[groups][seen]
    return prior.clip(SMALLEST, LARGEST)


def _verdict(fit: Fit, keys: int, totals: Floats) -> str:
    strength = fit.prior.sum()
    weight = f"{strength:,.0f}" if strength >= 100 else f"{strength:.3g}"
    text = f"The likeliest prior for these {keys:,} keys weighs as much as {weight} observations."
    if fit.gain < CHANCE:
        text += " The keys differ too little to rule out chance, so that weight is uncertain."
    if unseen := np.count_nonzero(totals == 0):
        text += f" Outcomes never seen ({unseen:,}) are each taken to have been seen half a time."
    return text
