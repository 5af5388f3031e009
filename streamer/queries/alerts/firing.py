"""Which keys fire now, or fired at some time, and which rules cannot tell."""

import logging
import time
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from streamer.core.dates import parse_time
from streamer.core.rules import ModelRule
from streamer.core.times import format_time
from streamer.errors import BadRequest, Conflict, StreamerError, Unavailable
from streamer.queries.alerts.judges import judge_of
from streamer.queries.alerts.looks import Finding, Judge, Looks, lasted, runs
from streamer.queries.freshness import behind, explained, seconds_behind
from streamer.queries.question import Answer, Question
from streamer.store.protocol import Reading, Store

log = logging.getLogger(__name__)

ALLOWED_LAG = 30.0
"""Seconds. A worker that restarts, or a rebalance, is not yet worth an alert."""
_TRACED = 100_000  # pairs of a key and a step that are read to find when keys began to fire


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
    condition: Literal["above", "below", "drift", "silent"]
    message: str
    """A sentence without the rule's name or the key. It may hold users' text."""
    value: float | None
    """The share, mean or quantile: in the window, or since the drift. None for `silent`."""
    interval: tuple[float, float] | None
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
    at = moment(question.at, now)
    name = question.rule
    rules = catalog.rules if name is None else {name: catalog.rule(name)}
    found = Alerts(
        firing=[],
        stale=False,
        problems=[],
        near=[],
        rules=[*rules],
        time=format_time(int(at)),
        warnings=[],
    )
    for name, rule in rules.items():
        try:
            _evaluate(store, name, rule, at, now, found)
        except Unavailable:
            raise
        except Exception as error:  # one broken rule must not hide the others
            if not isinstance(error, StreamerError):
                log.exception('the rule "%s" failed', name)
            why = str(error) if isinstance(error, StreamerError) else f"internal error: {error!r}"
            found.problems.append(
                Problem(rule=name, model=rule.model, reason="failed", message=why)
            )
    return replace(found, stale=bool(found.problems))


def moment(at: str | float | None, now: float) -> float:
    found = now if at is None or at == "now" else parse_time(at)
    if found > now + ALLOWED_LAG:
        raise BadRequest.of_option("at", f"is in the future: {format_time(found)}")
    return min(found, now)


def look_at(store: Store, reading: Reading, rule: ModelRule, at: float, now: float) -> Looks:
    """Steps that are not yet counted would look silent, so `silent` does not go beyond them."""
    step = reading.model.step
    assert step
    if (first := reading.horizon(now)) is not None and at // step < first:
        raise Conflict(
            f'the history of "{rule.model}" goes back only to {format_time(first * step)}'
        )
    if rule.silent is not None:
        now = max(now - (seconds_behind(store, reading) or 0), 0)
    last = int(min(at, now) // step)
    return Looks(range(last, last + 1), is_live=last == now // step)


def _evaluate(
    store: Store, name: str, rule: ModelRule, at: float, now: float, into: Alerts
) -> None:
    reading = store.read(rule.model)  # first, so that the counts are at least as new
    model = reading.model
    if not (model.step and model.keep and name in (model.alerts or ())):
        raise Conflict("its model changed while it was being judged")
    late = behind(store, reading, ALLOWED_LAG)
    if late and (reading.counted_to or 0) < (at // model.step + 1) * model.step:
        why = explained(model.name, late)
        into.problems.append(Problem(rule=name, model=model.name, reason="behind", message=why))

    wait, judge = rule.lengths(model.step, model.keep).wait, judge_of(store, model, rule)
    look = look_at(store, reading, rule, at, now)
    looks = look.extended(wait + look.is_live if wait else 0)
    firing: list[tuple[float, str, Finding]] = []
    near: list[str] = []
    for block in judge.verdicts(looks):
        fires, keys = lasted(block.holds, wait, looks)[:, -1], np.array(block.keys, object)
        rows = np.flatnonzero(fires)
        findings = block.findings(rows, np.full(len(rows), len(looks.steps) - 1))
        firing += zip((-block.strength[rows, -1]).tolist(), keys[rows], findings, strict=True)
        near += keys[block.near[:, -1] & ~fires].tolist()

    untraced = [key for _, key, finding in firing if finding.since is None]
    began = dict(_beginnings(judge, looks, untraced, rule.lengths(model.step, model.keep).window))
    into.near.extend(Near(rule=name, key=key) for key in sorted(near))
    into.warnings.extend(f"{name}: {warning}" for warning in judge.warnings)
    into.firing.extend(
        Alert(
            rule=name,
            key=key,
            model=model.name,
            condition=rule.conditions[0],  # type: ignore[arg-type]
            message=finding.message,
            value=finding.value,
            interval=finding.interval,
            threshold=finding.threshold,
            observations=finding.observations,
            since=format_time(began.get(key, finding.since or looks.steps.start) * model.step),
        )
        for _, key, finding in sorted(firing)
    )


def _beginnings(
    judge: Judge, looks: Looks, keys: list[str], window: int
) -> Iterator[tuple[str, int]]:
    """The first step of each key's unbroken run. The more keys fire, the less far this looks."""
    while (
        keys
        and (more := min(8 * len(looks.steps), _TRACED // len(keys) - window - len(looks.steps)))
        > 0
    ):
        looks, unbroken = looks.extended(more), []
        for block in judge.verdicts(looks, keys):
            for key, length in zip(block.keys, runs(block.holds)[:, -1].tolist(), strict=True):
                if length == len(looks.steps):
                    unbroken.append(key)
                else:
                    yield key, looks.steps.stop - max(length, 1)
        keys = unbroken
    yield from ((key, looks.steps.start) for key in keys)
