"""The metrics whose labels hold keys: firing alerts, and estimates. Their number is bounded."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from heapq import nlargest

from prometheus_client.core import GaugeMetricFamily, Metric

from streamer.errors import UnknownModel
from streamer.kinds import KINDS
from streamer.queries.alerts.firing import Alerts, AlertsQuestion, alerts
from streamer.queries.amounts import belief as amounts
from streamer.queries.belief import Belief, plain_beliefs
from streamer.queries.freshness import seconds_behind
from streamer.queries.notices import deliveries
from streamer.store.protocol import Store

FIRING_KEYS = 100
"""For each rule."""
MAX_ESTIMATES = 10_000
"""For all models together."""
CATEGORIES = 10
_LEVEL = 0.95
_PAGE = 100


def stale(is_stale: bool) -> Metric:
    return GaugeMetricFamily("streamer_alerts_stale", "Whether a rule cannot tell", is_stale)


def alert_metrics(store: Store) -> list[Metric]:
    catalog = store.catalog()
    behind = _gauge("model_behind_seconds", "How far its counts are behind Kafka", "model")
    for name in catalog.models:
        with suppress(UnknownModel):  # it was deleted a moment ago
            if (seconds := seconds_behind(store, store.read(name))) is not None:
                behind.add_metric([name], seconds)
    waiting = _gauge("notices_waiting", "Notices not yet delivered", "destination")
    for name, delivery in deliveries(store).items():
        waiting.add_metric([name], delivery.waiting)
    models = {name: rule.model for name, rule in catalog.rules.items()}
    return [*_of_rules(alerts(store, AlertsQuestion()), models), behind, waiting]


def estimate_metrics(store: Store) -> list[Metric]:
    labels = "model", "key", "of"
    families = [
        _gauge("estimate", "A key's chance of an outcome, or its mean or quantile", *labels),
        _gauge("estimate_low", "The lower end of its 95% interval", *labels),
        _gauge("estimate_high", "The upper end of its 95% interval", *labels),
    ]
    left_out = _gauge("estimate_keys_left_out", "Keys that have no estimate here", "model")
    room = MAX_ESTIMATES
    for name, entry in sorted(store.catalog().entries.items()):
        if not (entry.model and entry.model.metrics_keys):
            continue
        totals = store.totals(entry)
        keys = nlargest(entry.model.metrics_keys, sorted(totals), key=totals.__getitem__)
        shown = 0
        with suppress(UnknownModel):
            for key, estimates in _estimates(store, name, keys[:room]):
                if len(estimates) > room:
                    break
                room, shown = room - len(estimates), shown + 1
                for of, numbers in estimates.items():
                    for family, number in zip(families, numbers, strict=False):
                        family.add_metric([name, key, of], number)
        left_out.add_metric([name], len(totals) - shown)
    return [*families, left_out]


def _of_rules(answer: Alerts, models: dict[str, str]) -> list[Metric]:
    firing = _gauge("alert_firing", "1 for each key that fires", "rule", "model", "key")
    sizes: Counter[str] = Counter()
    # By name, since the worst keys change all the time, and each change would be a new alert.
    for rule, key, model in sorted((each.rule, each.key, each.model) for each in answer.firing):
        sizes[rule] += 1
        if sizes[rule] <= FIRING_KEYS:
            firing.add_metric([rule, model, key], 1)
    keys = _gauge("rule_firing_keys", "How many keys fire", "rule", "model")
    unsure = _gauge("rule_stale", "Whether the rule cannot tell", "rule", "model")
    problems = {problem.rule for problem in answer.problems}
    for rule in filter(models.__contains__, answer.rules):
        keys.add_metric([rule, models[rule]], sizes[rule])
        unsure.add_metric([rule, models[rule]], rule in problems)
    return [stale(answer.stale), firing, keys, unsure]


def _estimates(
    store: Store, model: str, keys: list[str]
) -> Iterator[tuple[str, dict[str, tuple[float, ...]]]]:
    """For each key and each thing estimated: the value, and its interval's ends if it has any."""
    for start in range(0, len(keys), _PAGE):
        page = keys[start : start + _PAGE]
        reading = store.read(model, page[0], brief=True)
        if reading.model.kind != "amount":
            for belief in plain_beliefs(store, reading, page, _LEVEL):
                chances, ends = belief.predictive, belief.interval
                yield belief.key, {o: (chances[o], *ends[o]) for o in _outcomes(belief)}
            continue
        for each in amounts.plain_beliefs(store, reading, page, _LEVEL):
            found = {"mean": (each.mean, each.interval)}
            found |= {name: (q.value, q.interval) for name, q in each.quantiles.items()}
            yield each.key, {of: _numbers(*pair) for of, pair in found.items()}


def _outcomes(belief: Belief) -> list[str]:
    yes = KINDS[belief.kind].yes
    return [yes] if yes else nlargest(CATEGORIES, belief.predictive, belief.predictive.__getitem__)


def _numbers(
    value: float | None, interval: tuple[float | None, float | None] | None
) -> tuple[float, ...]:
    """Prometheus writes NaN for what is not known."""
    return tuple(float("nan") if n is None else n for n in (value, *(interval or (None, None))))


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"streamer_{name}", meaning, labels=labels)
