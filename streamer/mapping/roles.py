"""What a field's values mean in each role that a mapping can give it.

Equal roles share one conversion, so several models of a topic convert a column once.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import is_not
from typing import Any, Literal, NamedTuple, TypeAlias
from unicodedata import is_normalized, normalize

from numpy.typing import NDArray

from streamer.core.conditions import Condition
from streamer.core.mappings import FieldMapping, bound_of, parse_zone
from streamer.core.observations import text
from streamer.errors import BadObservation, quoted
from streamer.formats import values
from streamer.formats.paths import EMPTY_LIST
from streamer.formats.values import Unusable, Value
from streamer.mapping.amounts import quick_amounts
from streamer.mapping.columns import Conversion, Excluded, Mask, Quick, as_numbers, mask, plain_text
from streamer.mapping.conditions import ORDERINGS, tester
from streamer.mapping.times import quick_seconds

RoleName: TypeAlias = Literal[
    "condition", "key", "category", "segment", "id", "count", "amount", "time"
]

_DTYPES: dict[str, type] = {
    "condition": bool,
    **dict.fromkeys(["time", "amount"], float),
    **dict.fromkeys(["key", "id"], object),
}
_EXACT = 2**53  # below it, every integer is a float


class Role(NamedTuple):
    name: RoleName
    field: str
    condition: Condition | None
    spelling: FieldMapping
    """Of a mapping, only what says how values are spelled."""
    separator: str | None
    """Of a table. People type those, so only their text is tidied."""


@lru_cache(maxsize=4_096)
def conversion(role: Role) -> Conversion:
    spelling, quick = role.spelling, None
    read: Callable[[Value], object]
    if (condition := role.condition) is not None:
        read = tester(condition, spelling, doubt_point=role.separator == ";")
        quick = _ordering(condition, spelling)
    elif role.name == "count":
        read = _unless_missing(partial(values.count, decimal=spelling.decimal))
    elif role.name == "amount":
        doubt_point = role.separator == ";"
        read = _unless_missing(
            partial(values.amount, decimal=spelling.decimal, doubt_point=doubt_point)
        )
        quick = partial(
            quick_amounts,
            has_point=spelling.decimal == "." or not (spelling.decimal or doubt_point),
        )
    elif role.name == "segment":  # a unit without one is still a unit
        read = partial(_label, role.name, missing="")
    elif role.name == "time":
        read = _unless_missing(partial(values.seconds_of, mapping=spelling))
        if spelling.time_format is None:
            quick = partial(quick_seconds, zone=parse_zone(spelling.timezone))
    else:
        read, quick = partial(_label, role.name), None if role.name == "category" else plain_text
    if quick and (spelling.missing or role.separator):
        quick = partial(_unless_changed, quick, role)
    return Conversion(_whole(role, read), _DTYPES.get(role.name), quick)


def blame(field: str, value: Value) -> str:
    """The start of a message about one value."""
    return f"{quoted(field)} is {quoted(values.as_text(value))}"


def _whole(role: Role, read: Callable[[Value], object]) -> Callable[[Value], object]:
    """`read` gives None for a missing value, and raises BadObservation for a bad one."""
    field, marks = role.field, frozenset(role.spelling.missing)
    missing = Excluded(f"{quoted(field)} is missing")
    takes_any = role.condition is not None and role.condition.tests_absence
    doubts = _doubts(role.condition) if role.condition else ""

    def convert(value: Value) -> object:
        if takes_any and type(value) is Unusable:
            return read(None if value == EMPTY_LIST else value)
        if isinstance(value, Unusable):
            return Excluded(f"{quoted(field)} {value.problem}{doubts}", "invalid")
        if role.separator and type(value) is str:
            value = normalize("NFC", value.strip())
        try:
            result = read(None if marks and values.as_text(value) in marks else value)
        except BadObservation as error:
            return Excluded(f"{blame(field, value)}, which {error}", error.reason)
        except ValueError:  # Python will not print an integer of thousands of digits
            return Excluded(f"{quoted(field)} has too many digits", "limit")
        return missing if result is None else result

    return convert


def _doubts(condition: Condition) -> str:
    """`error != null and paid` refuses a file at its first object, before any warning is seen."""
    doubts = ((value, condition.doubt(value)) for value in condition.values)
    return next((f"; {quoted(value)} {doubt}" for value, doubt in doubts if doubt), "")


def _ordering(condition: Condition, spelling: FieldMapping) -> Quick | None:
    """For numbers, which as measurements seldom repeat."""
    bound = bound_of(condition, spelling) if condition.operator in ORDERINGS else None
    if not isinstance(bound, int | float) or abs(bound) >= _EXACT:
        return None
    compare = ORDERINGS[str(condition.operator)]

    def compared(column: Sequence[Any]) -> tuple[Mask, Mask] | None:
        if not (types := set(map(type, column))) & {int, float}:
            return None
        numbers = as_numbers(column, types)
        return compare(numbers, bound), ~(abs(numbers) < _EXACT)

    return compared


def _unless_changed(
    quick: Quick, role: Role, column: Sequence[Any]
) -> tuple[NDArray[Any], Mask] | None:
    """`quick`, except for the values that are tidied or stand for a missing one."""
    is_text = set(map(type, column)) == {str}
    if not is_text or (role.separator and not is_normalized("NFC", " ".join(column))):
        return None
    if quickly := quick(column):
        is_marked = mask(map(frozenset(role.spelling.missing).__contains__, column))
        is_padded = mask(map(is_not, map(str.strip, column), column))
        return quickly[0], quickly[1] | is_marked | is_padded
    return None


def _unless_missing(read: Callable[[Value], object]) -> Callable[[Value], object]:
    return lambda value: None if values.not_available(value) else read(value)


def _label(role: str, value: Value, missing: str | None = None) -> str | None:
    spelled = values.as_text(value)
    try:
        return text(role, spelled) or missing
    except BadObservation as error:
        raise BadObservation(f"will not do: {error}", error.reason) from None
