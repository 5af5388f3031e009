"""Which key to try next, by Thompson sampling: each is chosen as often as it may be the best."""

import secrets
from typing import Annotated

import numpy as np
from msgspec import Meta

from streamer.errors import BadRequest, Conflict
from streamer.inference import thompson
from streamer.queries.question import Answer, Label, Span
from streamer.queries.rates import AboutRates, LowerIsBetter, named_rows, rates_of
from streamer.queries.yes_or_no import YesOrNo
from streamer.store.protocol import Store

MOST_RATES = 10_000_000
"""Draws times keys: about a second's work."""


class ChooseQuestion(AboutRates, frozen=True, kw_only=True):
    """Choose a key by Thompson sampling. A named key with no observations has the prior."""

    keys: Annotated[
        tuple[Label, ...],
        Meta(max_length=1_000, description="The candidates; or none, for all that have been seen"),
    ] = ()
    draws: Annotated[int, Meta(ge=1, le=100_000, description="How many choices to make")] = 1
    seed: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="The same seed and counts give the same choices"),
    ] = None
    lower_is_better: LowerIsBetter = False


class Chosen(Answer, frozen=True, kw_only=True):
    key: str
    chosen: int
    """In how many of the draws."""
    share: float


class Choice(Answer, frozen=True, kw_only=True):
    model: str
    category: str
    prior: dict[str, float]
    lower_is_better: bool
    seed: int
    key: str
    """The first of `choices`."""
    choices: list[str]
    """One key for each draw."""
    keys: list[Chosen]
    """The named keys; with none named, those that were chosen. The most chosen is first."""
    span: Span | None = None
    warnings: list[str] = []


def choose(store: Store, question: ChooseQuestion) -> Choice:
    view = YesOrNo(store, question, question.category)
    rows = named_rows(view, question.keys)
    if not rows:
        raise Conflict(f'"{view.model.name}" has no observations: name the keys to choose from')
    if question.draws > (most := max(MOST_RATES // len(rows), 1)):
        raise BadRequest(f"among {len(rows):,} keys, ask for at most {most:,} draws")
    keys, rates = list(rows), rates_of(view, rows.values())
    seed = secrets.randbits(53) if question.seed is None else question.seed
    a, b = rates.seeking(question.lower_is_better)
    places = thompson.choose(a, b, question.draws, np.random.default_rng(seed))

    times = np.bincount(places, minlength=len(keys))
    listed = np.argsort(-times, kind="stable")[: None if question.keys else np.count_nonzero(times)]
    return Choice(
        model=view.model.name,
        category=rates.category,
        prior=rates.prior,
        lower_is_better=question.lower_is_better,
        seed=seed,
        key=keys[places[0]],
        choices=[keys[place] for place in places.tolist()],
        keys=[
            Chosen(key=keys[place], chosen=n, share=n / question.draws)
            for place, n in zip(listed.tolist(), times[listed].tolist(), strict=True)
        ],
        span=view.span,
        warnings=view.warnings,
    )
