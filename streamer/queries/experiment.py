"""An experiment's scorecard: each metric's lift over the control, and one decision."""

import time
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from streamer.core.experiments import Experiment
from streamer.core.groups import Groups
from streamer.core.keys import split_key
from streamer.core.models import Model
from streamer.core.segments import Segment, parse_segment
from streamer.errors import BadRequest, one
from streamer.queries.question import Answer, Behind, Label, Question
from streamer.queries.scorecard import warnings
from streamer.queries.scorecard.card import Card, Result
from streamer.queries.scorecard.decision import Action, Progress, decide
from streamer.queries.scorecard.results import Results
from streamer.queries.traffic_split import Split, mismatch_warning, split_of
from streamer.store.protocol import Store

MOST_SEGMENTS = 100
DAY = 86_400


class ExperimentQuestion(Question, frozen=True, kw_only=True):
    """Whether to ship a variant. The decision stays honest however often this is asked."""

    model: Annotated[str, Meta(description="The experiment's name")]
    only: Annotated[
        str | list[str] | dict[str, Label | list[Label]] | None,
        Meta(description="Show only units with this value of a segment: country=DE. Repeatable"),
    ] = None
    group_by: Annotated[
        str | list[str] | None, Meta(description="Also show each value of these segments: country")
    ] = None


class MetricRule(Answer, frozen=True, kw_only=True):
    """The part that a metric has in the decision."""

    role: Literal["goal", "guardrail", "reported"]
    lower_is_better: bool
    margin: float | None
    """It may be at most this much worse, as a share of the control's mean."""
    level: float
    """Of its intervals. It is above 0.95 where several metrics or variants share the 5%."""


class SegmentCard(Answer, frozen=True, kw_only=True):
    """Exploratory: nothing here allows for the number of segments."""

    segment: dict[str, str]
    units: dict[str, int]
    excluded: int
    metrics: dict[str, dict[str, Result]]


class Scorecard(Answer, frozen=True, kw_only=True):
    model: str
    control: str
    units: dict[str, int]
    excluded: int
    """Units that were seen in more than one variant. They are in nothing else."""
    unripe: int
    """Units that `ripe_only` still keeps out of `units` and `metrics`."""
    decision: Action
    """Always from all units. `roll_back` also means that it ended with nothing to ship."""
    ship: str | None
    verdict: str
    more_units: int | None
    """About how many more, in all variants together, a ship needs if the numbers hold."""
    ended: bool
    warnings: list[str]
    behind: Behind | None = None
    metrics: dict[str, dict[str, Result]]
    rules: dict[str, MetricRule]
    split: Split | None
    """Of all units in the planned variants. None without a plan."""
    exploratory: bool
    """Segments were asked for."""
    only: dict[str, list[str]] | None = None
    """`units`, `excluded`, `metrics` and `segments` are of these units alone."""
    segments: list[SegmentCard] | None = None


def experiment(store: Store, question: ExperimentQuestion) -> Scorecard:
    reading, now = store.read(question.model, brief=True), time.time()
    model = reading.model
    if not (plan := model.experiment):
        raise BadRequest(
            f'"{model.name}" is {one(model.kind)} model, not an experiment; '
            f"for its keys there is: streamer compare {model.name}"
        )
    results = Results(store, reading, plan, now)
    card = everyone = Card(plan, results.variants, results.of(results.segments))
    if card.sums.unripe:
        everyone = Card(plan, results.variants, results.of(results.segments, unripe_too=True))
    planned = everyone.n[: card.judged.stop]
    split = plan.split and split_of([plan.split[v] for v in card.variants[: len(planned)]], planned)
    has_ended = now >= plan.period[1]
    unripe = [] if plan.ripe_only else list(warnings.about_ripeness(card, results))
    progress = Progress(has_ended, bool(unripe), _pace(model, results))
    decision = decide(card, everyone, bool(split and split.mismatch), progress)

    found = [mismatch_warning(split, planned)] if split and split.mismatch else []
    found += warnings.about_units(everyone, results)
    found += warnings.about_metrics(card, decision.ship)
    if decision.action != "keep_running":
        found += unripe
    shown, segments = card, None
    if segment := _segment(model, plan, question):
        groups = Groups(_of_segments(model, plan), segment, results.segments)
        found += [warnings.EXPLORATORY, *groups.unmatched()]
        if segment.only:
            shown = Card(plan, results.variants, results.of(groups.of_key))
        if segment.group_by:
            segments = _segment_cards(plan, results, groups, segment.group_by)
            if len(groups.members) > MOST_SEGMENTS:
                found.append(f"these are the {MOST_SEGMENTS} largest of {len(groups.members):,}")
    return Scorecard(
        model=model.name,
        control=card.variants[0],
        units=shown.units,
        excluded=shown.excluded,
        unripe=shown.sums.unripe,
        decision=decision.action,
        ship=decision.ship,
        verdict=decision.sentence,
        more_units=decision.more_units,
        ended=has_ended,
        warnings=found,
        metrics=shown.metrics,
        rules=_rules(card),
        split=split or None,
        exploratory=segment is not None,
        only=(segment.only or None) if segment else None,
        segments=segments,
    )


def _rules(card: Card) -> dict[str, MetricRule]:
    goals, metrics = card.experiment.goals, card.experiment.metrics.items()
    return {
        name: MetricRule(
            role="goal" if name in goals else "reported" if m.margin is None else "guardrail",
            lower_is_better=m.lower_is_better,
            margin=m.margin,
            level=1 - alpha,
        )
        for (name, m), alpha in zip(metrics, card.shipping.alphas, strict=True)
    }


def _pace(model: Model, results: Results) -> float | None:
    """Units a day. One step, which may have only just begun, does not tell."""
    steps, units = results.arrivals
    if not len(steps) or not (apart := int(np.ptp(steps))):
        return None
    return float(units.sum()) * DAY / ((apart + 1) * (model.step or DAY))


def _segment(model: Model, plan: Experiment, question: ExperimentQuestion) -> Segment | None:
    if not (question.only or question.group_by):
        return None
    if not plan.exposure.segments:
        raise BadRequest(f'"{model.name}" has no segments; they are named in its exposure')
    return parse_segment(_of_segments(model, plan), question.only, question.group_by)


def _of_segments(model: Model, plan: Experiment) -> Model:
    """A model whose dimensions are the segments, without the metric and the variant."""
    return Model(model.name, "amount", dimensions=tuple(plan.exposure.segments))


def _segment_cards(
    plan: Experiment, results: Results, groups: Groups, names: list[str]
) -> list[SegmentCard]:
    """The largest first."""
    members, cards = groups.members, []
    largest = sorted(members, key=lambda group: (-results.units_in(members[group]), group))
    for group in largest[:MOST_SEGMENTS]:
        card = Card(plan, results.variants, results.of(members[group]))
        values = dict(zip(names, split_key(group, len(names)) or (), strict=True))
        cards.append(
            SegmentCard(
                segment=values, units=card.units, excluded=card.excluded, metrics=card.metrics
            )
        )
    return cards
