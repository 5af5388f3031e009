"""Whether a value meets a condition."""

import operator
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, TypeAlias
from unicodedata import normalize

from streamer.core.conditions import Condition
from streamer.core.mappings import FieldMapping, bound_of
from streamer.core.parsing import number
from streamer.core.patterns import compiled
from streamer.errors import BadObservation
from streamer.formats import values
from streamer.formats.values import Unusable, Value, seconds_of

Predicate: TypeAlias = Callable[[Value], bool | None]
"""None means that the value is missing. A value that cannot be judged raises BadObservation."""

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
BOOLEANS = {"true": True, "false": False}


def tester(condition: Condition, mapping: FieldMapping, doubt_point: bool) -> Predicate:
    """The test of one value. With `doubt_point`, the text 1.234 may also mean 1234."""

    def numerically(value: Value, holds: Callable[[float], bool]) -> bool | None:
        numbers = values.readings(value, mapping.decimal, doubt_point)
        if len(numbers) > 1 and holds(numbers[0]) != holds(numbers[1]):
            raise values.unclear(numbers)
        return holds(numbers[0]) if numbers else None

    if condition.operator is None:
        return _is_yes
    if condition.operator in ("matches", "not matches"):
        return _search(condition)
    if condition.operator not in ORDERINGS:
        return _equality(condition, numerically)
    compare = ORDERINGS[condition.operator]
    bound: Any = bound_of(condition, mapping)
    if isinstance(bound, int | float):

        def beyond(value: Value) -> bool | None:
            if values.not_available(value):
                return None
            if (verdict := numerically(value, lambda n: compare(n, bound))) is None:
                raise values.not_a_number(mapping.decimal)
            return verdict

        return beyond
    if isinstance(bound, datetime):
        bound = bound.timestamp()
        seconds = partial(seconds_of, mapping=mapping, needs_year=False)  # a time of day has none
        return lambda v: None if values.not_available(v) else compare(seconds(v), bound)
    return lambda v: compare(text, bound) if (text := values.as_text(v)) else None


def _search(condition: Condition) -> Predicate:
    search, wanted = compiled(condition.values[0]).search, condition.operator == "matches"

    def test(value: Value) -> bool | None:
        text = normalize("NFC", values.as_text(value)).encode(errors="replace")
        return (search(text) is not None) == wanted if text else None

    return test


def _is_yes(value: Value) -> bool | None:
    verdict = values.yes_or_no(value)
    if verdict is None and not values.not_available(value):
        raise BadObservation(
            "is not true/false, 1/0, yes/no or heads/tails; "
            "for other values write a condition, like 'verdict == passed'"
        )
    return verdict


def _equality(
    condition: Condition, numerically: Callable[[Value, Callable[[float], bool]], bool | None]
) -> Predicate:
    texts = {normalize("NFC", text) for text in condition.values}
    numbers = {n for text in texts if (n := number(text)) is not None}
    # In quotes, "1.10" is the number only to a value that is one. To a text, it is text.
    bare = {number(text) for text in condition.values if text not in condition.in_quotes} - {None}
    booleans = {BOOLEANS[text.lower()] for text in texts if text.lower() in BOOLEANS}
    negated, absence = condition.operator in ("!=", "not in"), condition.tests_absence

    def equals(value: Value) -> bool | None:
        if isinstance(value, Unusable):  # a list or an object is there, and equals no value
            return False
        wanted = bare if isinstance(value, str) else numbers
        if wanted and (verdict := numerically(value, wanted.__contains__)) and value == value:
            return verdict
        text = normalize("NFC", values.as_text(value))
        if text in texts or (booleans and values.yes_or_no(value) in booleans):
            return True
        if not text:
            return absence or None
        return None if (numbers or booleans) and values.not_available(value) else False

    def differs(value: Value) -> bool | None:
        verdict = equals(value)
        return None if verdict is None else not verdict

    return differs if negated else equals
