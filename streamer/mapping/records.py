"""The records of an existing topic, mapped one at a time."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from streamer.core.mappings import FieldMapping
from streamer.core.observations import DEFAULT_KEY, Observation, unreadable
from streamer.errors import BadObservation
from streamer.formats.fields import Picker, Row
from streamer.mapping.plan import Excluded, Plan, join_key

_AFTER_KEY = ("success", "category", "successes", "trials", "count", "time", "id")


def record_mapper(
    model: str, mapping: FieldMapping
) -> Callable[[bytes], Sequence[Observation | BadObservation]]:
    """A function from a record's JSON value to its observations, or to why each is bad.

    A record that `where` filters out, or that lacks a value, gives nothing.

    >>> late = record_mapper("late", FieldMapping(key=("plane.carrier",), success="delay >= 15"))
    >>> [(o.key, o.success) for o in late(b'{"plane": {"carrier": "UA"}, "delay": 20}')]
    [('UA', True)]
    >>> late(b'{"plane": {"carrier": "UA"}, "delay": null}')
    []
    """
    plan = Plan(model, mapping)
    rows_of = Picker(plan.fields).rows
    steps = [(step.column, step.convert) for step in plan.steps]
    parts, places = plan.columns(range(len(steps)))
    key_at = parts[0] if len(parts) == 1 else None
    after_key = itemgetter(*(places.get(role, -1) for role in _AFTER_KEY))
    is_single = mapping.count is None and mapping.trials is None

    def observe(row: Row) -> Observation | Excluded:
        found: list[Any] = []
        for column, convert in steps:
            value = convert(row[column])
            if type(value) is Excluded:
                return value
            found.append(value)
        found.append(None)  # for the roles that the mapping leaves out
        if key_at is not None:
            key = found[key_at]
        else:
            key = join_key([found[i] for i in parts]) if parts else DEFAULT_KEY
        if is_single:
            return Observation(model, key, *after_key(found))
        return plan.weighted(key, *after_key(found))

    def mapper(value: bytes) -> Sequence[Observation | BadObservation]:
        try:
            rows = rows_of(value.decode())
        except UnicodeDecodeError as error:
            return [unreadable(error)]
        result: list[Observation | BadObservation] = []
        for row in rows:
            item = observe(row) if isinstance(row, tuple) else row
            if not isinstance(item, Excluded):
                result.append(item)
            elif item.reason:
                result.append(BadObservation(item.why, item.reason))
        return result

    return mapper
