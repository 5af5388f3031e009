"""The answer of `alerts`, rule by rule."""

from collections.abc import Mapping
from typing import NamedTuple

from streamer.queries.alerts.firing import AlertsQuestion, alerts
from streamer.queries.freshness import seconds_behind
from streamer.store.protocol import Store

EVERYTHING = ""
"""In place of a rule's name, for a doubt that covers them all."""


class Seen(NamedTuple):
    """What one rule says."""

    model: str
    keys: dict[str, str]
    """Those that fire, the worst first, each with the reason."""
    near: set[str]
    """Those that neither fire nor are clearly well."""
    behind: float = 0.0
    """Seconds by which the model's counts are behind."""


class Look(NamedTuple):
    rules: Mapping[str, Seen]
    doubts: Mapping[str, str]
    """For each rule that cannot tell: why."""


def look(store: Store) -> Look:
    catalog = store.catalog()
    models = {name: rule.model for name, rule in catalog.rules.items()}
    behind = {m: seconds_behind(store, store.read(m)) or 0.0 for m in set(models.values())}
    answer = alerts(store, AlertsQuestion())
    rules = {name: Seen(model, {}, set(), behind[model]) for name, model in models.items()}
    for alert in answer.firing:
        if seen := rules.get(alert.rule):  # or it was defined a moment ago
            seen.keys[alert.key] = alert.message
    for near in answer.near:
        if seen := rules.get(near.rule):
            seen.near.add(near.key)
    doubts = {problem.rule: problem.message for problem in answer.problems}
    return Look(rules, doubts if answer.rules else {EVERYTHING: f"{store.address} has no rules"})
