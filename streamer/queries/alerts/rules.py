"""Which rules there are."""

from msgspec.structs import asdict

from streamer.core.models import Model
from streamer.core.rules import ModelRule
from streamer.queries.alerts.wording import described
from streamer.queries.question import Answer, Question
from streamer.store.protocol import Store


class RulesQuestion(Question, frozen=True, kw_only=True):
    """Every alert rule."""


class RuleInfo(ModelRule, frozen=True, kw_only=True):
    name: str
    meaning: str
    """When it fires, in words."""


class Rules(Answer, frozen=True, kw_only=True):
    rules: list[RuleInfo]


def rules(store: Store, question: RulesQuestion) -> Rules:
    catalog = store.catalog()
    models = catalog.models
    return Rules(rules=[info(name, models[r.model], r) for name, r in catalog.rules.items()])


def info(name: str, model: Model, rule: ModelRule) -> RuleInfo:
    return RuleInfo(name=name, meaning=described(model, rule), **asdict(rule))
