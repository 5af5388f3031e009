"""What an alert rule says. rule_checks.py holds it against its model."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

import msgspec
from msgspec import Meta

from streamer.core.parsing import parse
from streamer.core.times import parse_duration
from streamer.errors import BadRequest

Condition: TypeAlias = Literal["above", "below", "drift", "silent"]

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
PROBABILITY = 0.99
USUAL_STEPS = 60
"""The window of `drift` and `silent`, unless a rule gives one."""
MOST_STEPS = 1_000
"""The longest window of lasting drift, whose cost grows with the square of it."""
SILENCES = 6
"""The window of `silent` is also at least so many times the silence."""


class Rule(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """When a key of a model fires. It has one of `above`, `below`, `drift` and `silent`."""

    above: Annotated[
        float | None, Meta(description="Fire if a rate, share, mean or quantile is surely above")
    ] = None
    below: Annotated[float | None, Meta(description="Fire if it is surely below this")] = None
    drift: Annotated[
        Literal["up", "down", "any"] | None, Meta(description="Fire on lasting drift this way")
    ] = None
    silent: Annotated[
        str | int | None, Meta(description="Fire if a busy key has no events for this long: 10m")
    ] = None
    category: Annotated[
        str | int | list[str | int] | None,
        Meta(description="The outcome whose share is watched, or several as one: 500,503"),
    ] = None
    quantile: Annotated[
        Annotated[float, Meta(gt=0, lt=1)] | None,
        Meta(description="Of amounts: this quantile, such as 0.99, in place of the mean"),
    ] = None
    window: Annotated[str | int | None, Meta(description="How much time is judged: 5m")] = None
    for_: Annotated[
        str | int | None, Meta(description="Fire only once it has held for this long: 2m")
    ] = msgspec.field(default=None, name="for")
    probability: Annotated[
        Annotated[float, Meta(gt=0.5, le=0.999_999_999)] | None,
        Meta(description="How sure it must be. Default: 0.99"),
    ] = None
    min_observations: Annotated[
        Annotated[int, Meta(ge=1, le=10**12)] | None,
        Meta(description="Pass over a key with fewer observations than this in the window"),
    ] = None
    min_change: Annotated[
        Annotated[float, Meta(ge=0)] | None,
        Meta(description="The smallest drift that fires: 0.05 is five points of a rate"),
    ] = None
    only: Annotated[
        str | list[str] | dict[str, str | int | list[str | int]] | None,
        Meta(description="Watch only keys with this value of a dimension: origin=JFK. Repeatable"),
    ] = None
    group_by: Annotated[
        str | list[str] | None,
        Meta(description="Add up keys that agree in these dimensions: carrier. Empty: all keys"),
    ] = None

    @property
    def condition(self) -> Condition:
        found = [name for name in CONDITIONS if getattr(self, name) is not None]
        if len(found) != 1:
            raise BadRequest(f"give it exactly one of {', '.join(CONDITIONS)}")
        return found[0]

    @property
    def categories(self) -> tuple[str, ...]:
        """Of a rule that has been checked."""
        return tuple(map(str, self.category)) if isinstance(self.category, list) else ()

    def lengths(self, step: int, keep: int) -> "Lengths":
        """
        >>> Rule(above=0.02, window="5m", for_="90s").lengths(step=60, keep=86_400)
        Lengths(window=5, wait=2, silence=0)
        """
        window, wait, silence = (
            -(-parse_duration(each) // step) if each is not None else 0
            for each in (self.window, self.for_, self.silent)
        )
        room = keep // step - 1 - wait - silence  # one is for the step in progress
        if self.silent is not None:
            window = window or min(max(USUAL_STEPS, SILENCES * silence), room // 2)
        elif self.drift:
            window = window or min(USUAL_STEPS, room)
        return Lengths(max(window, 1), wait, silence)


class Lengths(NamedTuple):
    """A rule's `window`, `for` and `silent`, in whole steps."""

    window: int
    wait: int
    silence: int


class ModelRule(Rule, frozen=True, kw_only=True):
    """A rule, with the model that it watches."""

    model: Annotated[str, Meta(description="The model that the rule watches")]

    @classmethod
    def of(cls, model: str, rule: Rule) -> "ModelRule":
        return cls(model=model, **msgspec.structs.asdict(rule))

    @property
    def rule(self) -> Rule:
        return Rule(**{field: getattr(self, field) for field in Rule.__struct_fields__})


def changed(rule: ModelRule | None, settings: Mapping[str, object]) -> ModelRule:
    """`rule` with these settings. None clears one, and a condition replaces the one it has.

    >>> changed(ModelRule(model="m", above=0.1, for_="1m"), {"below": 0.9, "for": None}).condition
    'below'
    """
    given = {"for" if name == "for_" else name: value for name, value in settings.items()}
    fields: dict[str, Any] = msgspec.to_builtins(rule) or {}
    if any(given.get(name) is not None for name in CONDITIONS):
        fields |= dict.fromkeys(CONDITIONS)
    return parse(fields | given, ModelRule)
