"""Which code judges which rule."""

from streamer.core.models import Model
from streamer.core.rules import ModelRule
from streamer.queries.alerts.drift import Drift
from streamer.queries.alerts.looks import Judge
from streamer.queries.alerts.silence import Silence
from streamer.queries.alerts.thresholds import AmountThreshold, ShareThreshold
from streamer.store.protocol import Store


def judge_of(store: Store, model: Model, rule: ModelRule) -> Judge:
    if rule.silent is not None:
        return Silence(store, rule)
    if rule.drift:
        return Drift(store, model, rule)
    return (AmountThreshold if model.kind == "amount" else ShareThreshold)(store, rule)
