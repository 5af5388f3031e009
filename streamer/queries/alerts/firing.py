"""Which keys fire now, or fired at some time, and which rules cannot tell."""

import logging
import time
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from streamer.core.rules import Condition, ModelRule
from streamer.core.times import format_time
from streamer.errors import Conflict, StreamerError, Unavailable
from streamer.queries.alerts.evaluation import evaluate
from streamer.queries.alerts.judges import judge_of
from streamer.queries.alerts.looks import Finding
from streamer.queries.alerts.moments import look_at, moment
from streamer.queries.freshness import UP_TO_DATE, behind, explained
from streamer.queries.operations import live_workers
from streamer.queries.question import Answer, Question
from streamer.store.protocol import Reading, Store

log = logging.getLogger(__name__)

ALLOWED_LAG = 30.0
"""Seconds. While some worker is alive, a burst or a rebalance is not yet worth an alert."""


class AlertsQuestion(Question, frozen=True, kw_only=True):
    """The keys for which a rule fires, and the rules that cannot tell."""

    rule: Annotated[str | None, Meta(description="Only this rule")] = None
    at: Annotated[
        str | float | None, Meta(description="Answer as of the end of this time's step")
    ] = None


class Alert(Answer, frozen=True, kw_only=True):
    """One key for which one rule fires. Those two name the alert."""

    rule: str
    key: str
    model: str
    condition: Condition
    message: str
    """A sentence without the rule's name or the key. It may hold users' text."""
    value: float | None
    """The share, mean or quantile: in the window, or since the drift. None for `silent`."""
    interval: tuple[float, float] | None
    """For `above` and `below`. Each end is as sure as the rule's probability."""
    threshold: float | None
    """Of `above` or `below`. For `drift`, the value before it."""
    observations: int
    since: str
    """The start of the step in which it began, as far back as that was traced. It can move."""


class Near(Answer, frozen=True, kw_only=True):
    rule: str
    key: str


class Problem(Answer, frozen=True, kw_only=True):
    """Why a rule cannot tell. What it lists as firing does fire, but more keys may."""

    rule: str
    model: str
    reason: Literal["behind", "failed"]
    message: str


class Alerts(Answer, frozen=True, kw_only=True):
    """To announce alerts without flapping: one begins when it is in `firing`. It ends when it is
    in neither `firing` nor `near`, and its rule is not in `problems`."""

    firing: list[Alert]
    """By rule, and then the worst first."""
    stale: bool
    """Whether there are `problems`, so that an empty `firing` is no all-clear."""
    problems: list[Problem]
    near: list[Near]
    """Keys that do not fire, and are not clearly well: unsure, or waiting for the rule's `for`."""
    rules: list[str]
    """All that were asked about, those with problems too."""
    time: str
    warnings: list[str]


def alerts(store: Store, question: AlertsQuestion) -> Alerts:
    now, catalog = time.time(), store.catalog()
    at, asked = moment(question.at, now), question.rule
    rules = catalog.rules if asked is None else {asked: catalog.rule(asked)}
    firing: list[Alert] = []
    problems: list[Problem] = []
    near: list[Near] = []
    warnings: list[str] = []
    allowed = ALLOWED_LAG if live_workers(store) else UP_TO_DATE
    for name, rule in rules.items():
        problem = partial(Problem, rule=name, model=rule.model)
        try:
            reading = store.read(rule.model)  # first, so that the counts are at least as new
            model = reading.model
            if not (model.step and model.keep):
                raise Conflict(f'"{model.name}" changed while the rule was being judged')
            late, end = behind(store, reading, allowed), (at // model.step + 1) * model.step
            if late and (reading.counted_to or 0) < end:
                problems.append(problem(reason="behind", message=explained(model.name, late)))
            elif late := behind(store, reading):
                warnings.append(explained(model.name, late))
            judge, look = judge_of(store, model, rule), look_at(store, reading, rule, at, now)
            found = evaluate(judge, look, lengths := rule.lengths(model.step, model.keep))
            firing += (_alert(name, rule, model.step, *each) for each in found.firing.items())
            near += (Near(rule=name, key=key) for key in found.near)
            warnings += (f"{name}: {warning}" for warning in judge.warnings)
            first = int(look.whole[0]) - lengths.window - lengths.silence
            if not _has_events(store, reading, range(first, look.steps.stop)):
                warnings.append(f'{name}: "{model.name}" has no events in its window to judge')
        except Unavailable:
            raise
        except StreamerError as error:
            problems.append(problem(reason="failed", message=str(error)))
        except Exception as error:  # not even a fault of ours may hide the other rules
            log.exception('the rule "%s" failed', name)
            problems.append(problem(reason="failed", message=f"internal error: {error!r}"))
    return Alerts(
        firing=firing,
        stale=bool(problems),
        problems=problems,
        near=near,
        rules=list(rules),
        time=format_time(int(at)),
        warnings=list(dict.fromkeys(warnings)),
    )


def _has_events(store: Store, reading: Reading, steps: range) -> bool:
    if reading.newest is None or reading.newest < steps.start:
        return False
    return reading.newest in steps or any(step in steps for step in store.steps(reading.entry))


def _alert(name: str, rule: ModelRule, step: int, key: str, finding: Finding) -> Alert:
    assert finding.since is not None
    return Alert(
        rule=name,
        key=key,
        model=rule.model,
        condition=rule.condition,
        message=finding.message,
        value=finding.value,
        interval=finding.interval,
        threshold=finding.threshold,
        observations=finding.observations,
        since=format_time(finding.since * step),
    )
