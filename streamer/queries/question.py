"""What every question has in common."""

from typing import Annotated, TypeAlias

import msgspec
from msgspec import Meta

from streamer.errors import BadRequest

Level: TypeAlias = Annotated[
    float, Meta(gt=0, lt=1, description="The probability that an interval holds")
]
Label: TypeAlias = Annotated[str, Meta(max_length=1024)] | int
"""A key or a category. The integer 500 means "500", so read it through `str`."""
Categories: TypeAlias = Label | Annotated[tuple[Label, ...], Meta(min_length=1)]
"""What a question takes as one outcome: a category, or several, as a list or like 500,503."""
Quantile: TypeAlias = Annotated[
    Annotated[float, Meta(gt=0, lt=1)] | None,
    Meta(description="Of amounts: this quantile, such as 0.99, in place of the mean"),
]

_TIME = Meta(extra={"heading": "Time"})
_SEGMENT = Meta(extra={"heading": "Segments"})


class Question(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of all questions. A field's description is also the help of its flag."""


class AboutCounts(Question, frozen=True, kw_only=True):
    """The base of questions that read a model's counts: they take time options and a segment."""

    model: Annotated[str, Meta(description="The model's name")]
    window: Annotated[
        str | int | None, Meta(description="Count only this much time, in whole steps: 7d"), _TIME
    ] = None
    half_life: Annotated[
        str | int | None, Meta(description="Halve a step's weight with each such time: 1h"), _TIME
    ] = None
    at: Annotated[
        str | float | None, Meta(description="Answer as of this time instead of now"), _TIME
    ] = None
    prior: Annotated[
        float | str | list[float] | dict[str, float] | None,
        Meta(description="In place of the model's prior: jeffreys, 0.5, 10,90, fitted or total:2"),
    ] = None
    only: Annotated[
        str | list[str] | dict[str, Label | list[Label]] | None,
        Meta(description="Count only keys with this value of a dimension: origin=JFK. Repeatable"),
        _SEGMENT,
    ] = None
    group_by: Annotated[
        str | list[str] | None,
        Meta(description="Add up keys that agree in these dimensions: carrier. Empty: all keys"),
        _SEGMENT,
    ] = None


class NotForAmounts(BadRequest):
    """A question about outcomes met an amount model. Some questions have a form for that."""


class Answer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The base of all answers. A field that has its default is left out of the JSON."""


class Behind(Answer, frozen=True, kw_only=True):
    """The workers are behind Kafka, or have stopped. Both are None if they have never caught up."""

    seconds: float | None
    counted_to: str | None
    """All that Kafka had at this time is counted."""


class Span(Answer, frozen=True, kw_only=True):
    """The whole steps that an answer counted: from `start` up to, but not including, `end`."""

    start: str
    end: str
    step: str
    steps: int
    half_life: str | None = None
