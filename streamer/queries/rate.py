"""How many events a key has in a unit of time, and how many its next step will have."""

import heapq
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from streamer.core.models import MAX_STEPS
from streamer.core.observations import DEFAULT_KEY
from streamer.core.segments import Segment
from streamer.core.times import format_duration, parse_duration
from streamer.errors import BadRequest
from streamer.inference import event_rates
from streamer.inference.dispersion import FEWEST_STEPS, Variation, of_events
from streamer.kinds.coin import SUCCESS
from streamer.queries import rate_warnings
from streamer.queries.dispersion import Dispersion, steps_to_judge
from streamer.queries.grid import whole
from streamer.queries.question import (
    AboutCounts,
    Answer,
    Behind,
    Categories,
    Label,
    Level,
    NotForAmounts,
    Span,
)
from streamer.queries.view import Counts, View
from streamer.queries.watched import Watched, narrow_to_watched
from streamer.queries.yes_or_no import YesOrNo
from streamer.store.protocol import Store


class AboutEvents(AboutCounts, frozen=True, kw_only=True):
    per: Annotated[
        str | int | None, Meta(description="The unit of time: 1s, 1h, 1d. Left out: one step")
    ] = None
    category: Annotated[
        Categories | None, Meta(description="Count only the events with this outcome")
    ] = None
    level: Level = 0.95


class RateQuestion(AboutEvents, frozen=True, kw_only=True):
    """One key's events per unit of time. The model needs history."""

    key: Label = DEFAULT_KEY


class BusiestRatesQuestion(AboutEvents, frozen=True, kw_only=True):
    """Events per unit of time, for the keys that have most."""

    limit: Annotated[int, Meta(ge=1, le=1_000, description="How many keys")] = 20


class NextStep(Answer, frozen=True, kw_only=True):
    """How many events the step after the span will have."""

    mean: float
    interval: tuple[int, int]


class Rate(Answer, frozen=True, kw_only=True):
    """`rate`, `interval` and `next` are None if the model was not counting in the span."""

    model: str
    key: str
    category: str | None = None
    events: float
    seconds: float
    """The time that they came in. A half-life weights both."""
    per: str
    rate: float | None
    level: float
    interval: tuple[float, float] | None
    inflation: float
    """The interval is that of so many times fewer events, since steps may vary beyond chance."""
    next: NextStep | None
    dispersion: Dispersion | None = None
    """There if they surely do."""
    span: Span | None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None


class BusiestRates(Answer, frozen=True, kw_only=True):
    model: str
    total: int
    """How many keys have observations in the span."""
    keys: list[Rate]
    span: Span | None
    segment: Segment | None = None
    warnings: list[str] = []
    behind: Behind | None = None
    labels: tuple[str, ...] | None = None


class _EveryEvent(View):
    takes_amounts = True


def rate(store: Store, question: RateQuestion) -> Rate:
    view = _view(store, question)
    return _rate(view, narrow_to_watched(view, question), question, str(question.key))


def busiest_rates(store: Store, question: BusiestRatesQuestion) -> BusiestRates:
    view = _view(store, question)
    watched = narrow_to_watched(view, question)
    events = {key: _events(view, row) for key, row in view.rows().items()} if watched else {}
    keys = heapq.nsmallest(question.limit, events, key=lambda key: (-events[key], key))
    rates = [_rate(view, watched, question, key) for key in keys]
    own = {each.key: [w for w in each.warnings if w not in view.warnings] for each in rates}
    return BusiestRates(
        model=view.model.name,
        total=len(events),
        keys=rates,
        span=view.span,
        segment=view.segment,
        warnings=view.warnings + rate_warnings.of_keys(own),
    )


def _view(store: Store, question: AboutEvents) -> View:
    if question.prior is not None:
        raise BadRequest("a prior is about outcomes, and a rate of events takes none")
    if question.per is not None:
        parse_duration(question.per)  # refused even if there turn out to be no keys
    if question.category is None:
        return _EveryEvent(store, question, needs_steps=True)
    try:
        view = YesOrNo(store, question, question.category, needs_steps=True)
    except NotForAmounts:
        raise BadRequest(f'"{question.model}" has amounts, so it has no categories') from None
    _ = view.category  # likewise
    return view


def _events(view: View, row: Counts) -> float:
    if not isinstance(view, YesOrNo):
        return sum(row.values())
    return row.get(SUCCESS if view.is_merged else view.category, 0)


def _rate(view: View, watched: Watched | None, question: AboutEvents, key: str) -> Rate:
    assert view.model.step
    per = view.model.step if question.per is None else parse_duration(question.per)
    unknown = Rate(
        model=view.model.name,
        key=key,
        category=view.category if isinstance(view, YesOrNo) else None,
        events=0,
        seconds=0,
        per=format_duration(per),
        rate=None,
        level=question.level,
        interval=None,
        inflation=1,
        next=None,
        span=view.span,
        segment=view.segment,
        warnings=view.warnings,
    )
    if watched is None:
        return unknown
    counts = {step: n for step, row in view.history(key).items() if (n := _events(view, row))}
    events, level = sum(n * view.weight(step) for step, n in counts.items()), question.level
    variation = _variation(view, watched, counts)
    inflation, unit = event_rates.inflation(variation, level), per / view.model.step
    interval = event_rates.rate_interval(events, watched.length / unit, inflation, level)
    mean, low, high = event_rates.next_step(events, watched.length, variation, level)
    warnings = [*view.warnings, *rate_warnings.of_key(view, watched, counts)]
    if events and variation.steps < FEWEST_STEPS:
        warnings.append(
            f"with fewer than {FEWEST_STEPS} finished steps, the intervals assume a steady rate"
        )
    return structs.replace(
        unknown,
        events=whole(float(events)),
        seconds=whole(watched.length * view.model.step),
        rate=events / (watched.length / unit),
        interval=interval,
        inflation=inflation,
        next=NextStep(mean=mean, interval=(low, high)),
        dispersion=Dispersion.of(variation, interval) if variation.is_beyond_chance() else None,
        warnings=warnings,
    )


def _variation(view: View, watched: Watched, counts: Mapping[int, float]) -> Variation:
    """A step in progress can only grow, so it is judged only once it is above the others' mean."""
    steps = range(steps_to_judge(view).start, watched.finished.stop)[-MAX_STEPS:]
    events = [counts.get(step, 0) for step in steps]
    so_far = counts.get(watched.finished.stop, 0)
    if len(events) >= FEWEST_STEPS and so_far * len(events) > sum(events):
        events.append(so_far)
    return of_events(np.ones(len(events)), np.array(events, float))
