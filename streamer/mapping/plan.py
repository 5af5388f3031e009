"""A mapping made ready to run: which fields to take, and what to make of each value."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias
from unicodedata import normalize

import msgspec

from streamer.core.mappings import FieldMapping, parse_condition
from streamer.core.observations import DEFAULT_KEY, MAX_COUNT, Observation, check_model_name, text
from streamer.errors import BadObservation, BadRequest, Reason, quoted
from streamer.formats import values
from streamer.formats.values import Compound, Value
from streamer.mapping.conditions import tester, tests_absence
from streamer.mapping.dates import seconds_of

Role: TypeAlias = Literal[
    "where", "key", "success", "category", "successes", "trials", "count", "time", "id"
]

_MEMO_ENTRIES = 50_000
_MEMO_TEXT = 100


class Excluded(msgspec.Struct, frozen=True):
    """Why a row does not count. With a `reason` it is bad; without one it is only skipped."""

    why: str
    reason: Reason | None = None


class Step(NamedTuple):
    role: Role
    column: int
    """The field's place in the plan's `fields`."""
    convert: Callable[[Value], Any]
    """Gives what the observation needs, or an Excluded. It never raises."""


class Plan:
    """`separator` is that of a table. People type those, so only their text is tidied."""

    def __init__(self, model: str, mapping: FieldMapping, separator: str | None = None) -> None:
        mapping.check()
        try:
            check_model_name(model)
        except BadObservation as error:
            raise BadRequest(str(error)) from None
        self.model, self.mapping = model, mapping
        self.fields: list[str] = []
        self.required: set[str] = set()
        """The fields without which no row counts."""
        self.steps: list[Step] = []
        self._separator = separator
        for condition in mapping.where:
            self._add_condition("where", condition)
        for field in mapping.key:
            self._add("key", field, partial(_label, "key"))
        if mapping.success is not None:
            self._add_condition("success", mapping.success)
        self._add("category", mapping.category, partial(_label, "category"))
        count = _unless_missing(partial(values.count, decimal=mapping.decimal))
        self._add("successes", mapping.successes, count)
        self._add("trials", mapping.trials, count)
        self._add("count", mapping.count, count)
        self._add("time", mapping.time, _unless_missing(partial(seconds_of, mapping=mapping)))
        self._add("id", mapping.id, partial(_label, "id"))

    @property
    def compares(self) -> bool:
        success = self.mapping.success
        return success is not None and parse_condition(success).operator is not None

    def columns(self, converted: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        """What the steps gave, as the parts of the key and the rest by role."""
        first = len(self.mapping.where)
        rest = first + len(self.mapping.key)
        roles = (step.role for step in self.steps[rest:])
        return converted[first:rest], dict(zip(roles, converted[rest:], strict=True))

    def weighted(
        self,
        key: str,
        success: bool | None = None,
        category: str | None = None,
        successes: int | None = None,
        trials: int | None = None,
        count: int | None = None,
        time: float | None = None,
        id: str | None = None,
    ) -> Observation | Excluded:
        """The observation of a row that stands for several events."""
        n, m = 1 if count is None else count, self.mapping
        if category is not None:
            return Observation(self.model, key, counts={category: n}, time=time, id=id)
        if successes is None or trials is None:
            successes, trials = int(bool(success)), 1
        if successes > trials:
            more = f"which is more than the {trials} of {quoted(m.trials)}"
            return Excluded(f"{blame(str(m.successes), successes)}, {more}", "invalid")
        if trials * n > MAX_COUNT:
            return Excluded(f"{quoted(m.trials)} times {quoted(m.count)} is past 10^12", "limit")
        return Observation(self.model, key, None, None, successes * n, trials * n, None, time, id)

    def _add_condition(self, role: Role, spelled: str) -> None:
        condition = parse_condition(spelled)
        test = tester(condition, self.mapping, doubt_point=self._separator == ";")
        unmet = Excluded(f"where {quoted(spelled)} is false")

        def passes(value: Value) -> object:
            verdict = test(value)
            return unmet if verdict is False else verdict

        read = passes if role == "where" else test
        self._add(role, condition.field, read, required=not tests_absence(condition))

    def _add(
        self, role: Role, field: str | None, read: Callable[[Value], object], required: bool = True
    ) -> None:
        """`read` gives None for a missing value, and raises BadObservation for a bad one."""
        if field is None:
            return
        if field not in self.fields:
            self.fields.append(field)
        if required:
            self.required.add(field)
        missing = Excluded(f"{quoted(field)} is missing")
        marks, trim = frozenset(self.mapping.missing), self._separator is not None

        def convert(value: Value) -> object:
            if type(value) is Compound:
                return Excluded(f"{quoted(field)} is {value.what}, not one value", "invalid")
            if trim and type(value) is str:
                value = normalize("NFC", value.strip())
            try:
                result = read(None if marks and values.as_text(value) in marks else value)
            except BadObservation as error:
                return Excluded(f"{blame(field, value)}, which {error}", error.reason)
            except ValueError:  # Python will not print an integer of thousands of digits
                return Excluded(f"{quoted(field)} has too many digits", "limit")
            return missing if result is None else result

        memoised = (
            convert if role == "id" else _Memo(convert, role in ("key", "category")).__getitem__
        )
        self.steps.append(Step(role, self.fields.index(field), memoised))


def blame(field: str, value: Value) -> str:
    """The start of a message about one value."""
    return f"{quoted(field)} is {quoted(values.as_text(value))}"


def join_key(parts: Sequence[str]) -> str:
    r"""One key from several fields. Only the last part may hold a bare slash, so none collide.

    >>> print(join_key(["GET", "/a/b"]), join_key(["a/b", "c"]), join_key(["a", "b/c"]))
    GET//a/b a\/b/c a/b/c
    """
    if len(parts) < 2:
        return parts[0] if parts else DEFAULT_KEY
    escaped = [part.replace("\\", "\\\\").replace("/", "\\/") for part in parts[:-1]]
    return "/".join([*escaped, parts[-1]])


class _Memo(dict[Value, object]):
    """A function's results in bounded memory. A hit runs no Python code."""

    def __init__(self, function: Callable[[Value], object], as_text: bool) -> None:
        self._function = function
        # True is 1 to a dict and 2.0**60 is an integer, but they are spelled apart.
        self._as_text = as_text

    def __missing__(self, value: Value) -> object:
        result = self._function(value)
        if isinstance(value, str):
            keep = len(value) <= _MEMO_TEXT
        elif self._as_text:
            keep = type(value) is int and 1 < value <= 2**53
        else:  # two datetimes in the hour that clocks repeat are equal, too
            keep = value == value and not getattr(value, "tzinfo", None)
        if keep:
            if len(self) >= _MEMO_ENTRIES:
                self.clear()
            self[value] = result
        return result


def _unless_missing(read: Callable[[Value], object]) -> Callable[[Value], object]:
    return lambda value: None if values.not_available(value) else read(value)


def _label(role: str, value: Value) -> str | None:
    spelled = values.as_text(value)
    try:
        return text(role, spelled) or None
    except BadObservation as error:
        raise BadObservation(f"will not do: {error}", error.reason) from None
