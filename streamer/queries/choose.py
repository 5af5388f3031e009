"""Which key to try next, by Thompson sampling: each is chosen as often as it may be the best."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamer.core.segments import Segment
from streamer.errors import BadRequest, Conflict
from streamer.inference import thompson
from streamer.inference.posterior import Floats
from streamer.inference.propensities import propensities
from streamer.inference.sparse import Indices
from streamer.queries import prior_warnings
from streamer.queries.amounts.view import AmountView
from streamer.queries.choose_question import MOST_DRAWN, ChooseQuestion
from streamer.queries.question import Answer, Behind, NotForAmounts, Span
from streamer.queries.rates import named_rows, rates_of
from streamer.queries.view import View
from streamer.queries.yes_or_no import YesOrNo
from streamer.store.protocol import Store

POOL = 2_000
"""How many draws of amounts give the probabilities, which have no formula."""


class Chosen(Answer, frozen=True, kw_only=True):
    key: str
    chosen: int
    """In how many of the draws."""
    share: float
    probability: float
    """That a draw picks it."""


class Drawn(Answer, frozen=True, kw_only=True):
    """What a choice says of any kind of model."""

    model: str
    lower_is_better: bool
    seed: int
    pick: int
    key: str
    probability: float
    """The first of `choices`, and of `probabilities`."""
    choices: list[str]
    """`pick` keys for each draw, the one that drew best first."""
    probabilities: list[float]
    """For each choice, the probability that a draw picks that key, in any place."""
    keys: list[Chosen]
    """The named keys; with none named, those that were chosen. The most chosen is first."""
    span: Span | None = None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None


class Choice(Drawn, frozen=True, kw_only=True):
    category: str
    prior: dict[str, float]


class AmountChoice(Drawn, frozen=True, kw_only=True):
    quantile: float | None
    """None for the mean."""


def choose(store: Store, question: ChooseQuestion) -> Choice:
    return _of_rates(store, question)[0]


def choose_amounts(store: Store, question: ChooseQuestion) -> AmountChoice:
    return _of_amounts(store, question)[0]


def probabilities(store: Store, question: ChooseQuestion) -> tuple[dict[str, float], list[str]]:
    """Every candidate's probability of being picked, on any kind of model; and the warnings."""
    answer: Drawn
    try:
        answer, keys, chances = _of_rates(store, question)
    except NotForAmounts:
        answer, keys, chances = _of_amounts(store, question)
    return dict(zip(keys, chances.tolist(), strict=True)), answer.warnings


def _of_rates(store: Store, question: ChooseQuestion) -> tuple[Choice, list[str], Floats]:
    view = YesOrNo(store, question, question.category)
    if question.quantile is not None:
        raise BadRequest(f'"{view.model.name}" is a {view.model.kind} model, and has no quantiles')
    rows = named_rows(view, question.keys)
    keys, seed = list(rows), _seed(question)
    _check(view, question, keys)
    rates = rates_of(view, rows.values())
    a, b = rates.seeking(question.lower_is_better)
    places = thompson.choose(a, b, question.draws, np.random.default_rng(seed), question.pick)
    chances = propensities(a, b, question.pick)
    view.warnings += prior_warnings.of_choice(view, keys, rates, chances, question.lower_is_better)
    drawn = _drawn(view, question, seed, keys, places, chances)
    return Choice(category=rates.category, prior=rates.prior, **drawn), keys, chances


def _of_amounts(store: Store, question: ChooseQuestion) -> tuple[AmountChoice, list[str], Floats]:
    view = AmountView(store, question)
    keys, samples = view.samples(question.named() or None)
    if len(question.keys) == 1 and "," in keys[0]:
        named_rows(view, keys)  # which refuses several keys that were typed as one
    _check(view, question, keys)
    seed, size = _seed(question), max(question.draws, min(POOL, MOST_DRAWN // len(keys)))
    if size < POOL:
        view.warnings.append(
            f"among {len(keys):,} keys, the probabilities are shares of only {size:,} draws"
        )
    rng = np.random.default_rng(seed)
    pool = thompson.choose_amounts(
        samples, question.quantile, question.lower_is_better, size, rng, question.pick
    )
    # Any draw of the pool might have come first, so given the pool these are exact.
    chances = np.bincount(pool.ravel(), minlength=len(keys)) / size
    drawn = _drawn(view, question, seed, keys, pool[: question.draws], chances)
    return AmountChoice(quantile=question.quantile, **drawn), keys, chances


def _check(view: View, question: ChooseQuestion, keys: Sequence[str]) -> None:
    if not keys:
        raise Conflict(f'"{view.model.name}" has no observations: name the keys to choose from')
    question.check_among(len(keys))


def _seed(question: ChooseQuestion) -> int:
    return secrets.randbits(53) if question.seed is None else question.seed


def _drawn(
    view: View, question: ChooseQuestion, seed: int, keys: list[str], draws: Indices, p: Floats
) -> dict[str, Any]:
    """The fields of a Drawn."""
    places = draws.ravel()
    times = np.bincount(places, minlength=len(keys))
    listed = np.argsort(-times, kind="stable")[: None if question.keys else np.count_nonzero(times)]
    each = zip(listed.tolist(), times[listed].tolist(), p[listed].tolist(), strict=True)
    return {
        "model": view.model.name,
        "lower_is_better": question.lower_is_better,
        "seed": seed,
        "pick": question.pick,
        "key": keys[places[0]],
        "probability": float(p[places[0]]),
        "choices": [keys[place] for place in places.tolist()],
        "probabilities": p[places].tolist(),
        "keys": [
            Chosen(key=keys[place], chosen=n, share=n / question.draws, probability=chance)
            for place, n, chance in each
        ],
        "span": view.span,
        "segment": view.segment,
        "warnings": view.warnings,
    }
