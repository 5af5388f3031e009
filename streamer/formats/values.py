"""One value of a user's record, read as text, a yes or no, a number, a count or a time."""

import re
from base64 import b64encode
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from typing import Any, TypeAlias
from uuid import UUID

import msgspec

from streamer.core.amounts import MAX_AMOUNT
from streamer.core.date_numbers import check_is_no_date
from streamer.core.dates import has_year, moment_of
from streamer.core.mappings import FieldMapping, parse_zone
from streamer.core.observations import MAX_COUNT
from streamer.core.parsing import number
from streamer.core.times import MILLISECONDS_FROM, to_seconds
from streamer.errors import BadObservation, quoted


class Unusable(msgspec.Struct, frozen=True):
    """Stands for a list, an object or unreadable JSON, found where one value should be."""

    problem: str


Value: TypeAlias = str | int | float | datetime | Unusable | None

PLAIN = frozenset({str, int, float, bool, datetime, type(None)})
"""The types that are a Value as they stand."""

_NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", r"\n"})
_YES_NO = {
    **dict.fromkeys(["true", "t", "yes", "heads"], True),
    **dict.fromkeys(["false", "f", "no", "tails"], False),
}
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’\xa0\u202f])(\d{2,3}\1)*\d{3}(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’\xa0\u202f])(\d{3}\1)*\d{3}(,\d*)?"),
}
_DAY_ZERO = {"excel": datetime(1899, 12, 30), "days": datetime(1970, 1, 1)}
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def to_value(thing: Any) -> Value:
    """A Value from whatever a Python record or a column holds."""
    if type(thing) in PLAIN or type(thing) is Unusable:
        return thing  # type: ignore[no-any-return]
    if spell := _SPELLINGS.get(type(thing)):
        return spell(thing)
    if isinstance(thing, Enum):
        return to_value(thing.value)
    if type(thing).__name__ in ("NAType", "NaTType", "MaskedConstant"):  # pandas' and NumPy's
        return None
    if isinstance(thing, datetime):
        return datetime.combine(thing.date(), thing.timetz())
    for kind, spell in _SPELLINGS.items():
        if isinstance(thing, kind):
            return spell(thing)
    if getattr(thing, "ndim", None) == 0 and thing.dtype.kind in "biufM":  # a NumPy scalar
        if thing.dtype.kind == "f":
            return float(str(thing))  # so that a float32's 0.1 is 0.1
        return to_value((thing.astype("M8[us]") if thing.dtype.kind == "M" else thing).item())
    what = "an object" if isinstance(thing, dict) else f"a {type(thing).__name__}"
    return Unusable(f"is {what}, not one value")


def _of_decimal(n: Decimal) -> Value:
    """Its digits, as a table has them. But the text 2.000 has two readings, and this has one."""
    if n.is_nan():
        return None
    text = f"{n:f}" if abs(n.adjusted()) < 100 else str(n)
    return float(text) if _LIKE_THOUSANDS.fullmatch(text) else text


def _of_bytes(data: bytes | bytearray) -> str:
    """Text if it is UTF-8, and otherwise Base64, as JSON has bytes."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return b64encode(data).decode()


_SPELLINGS: dict[type, Callable[[Any], Value]] = {
    **dict.fromkeys([str, date, time, UUID], str),
    Decimal: _of_decimal,
    bytes: _of_bytes,
    bytearray: _of_bytes,
}


def as_text(value: Value) -> str:
    """The value as a CSV file would spell it. Null is empty, and 500.0 is 500."""
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
        case datetime():
            return value.isoformat()
        case Unusable():
            raise BadObservation(value.problem)
    return "" if value is None or value != value else str(value)


def not_available(value: Value) -> bool:
    """Whether this stands for "no value" where a number, a time or a yes/no is due."""
    if isinstance(value, str):
        return value.strip().lower() in _NOT_AVAILABLE
    return value is None or value != value


def yes_or_no(value: Value) -> bool | None:
    """What a value says, if it is one of the spellings of yes and no."""
    if isinstance(value, str):
        word = value.strip().lower()
        if word in _YES_NO:
            return _YES_NO[word]
        value = number(word.replace(",0", ".0", 1) if word[1:] in (",0", ",00") else word)
    return value == 1 if value in (0, 1) else None


def readings(value: Value, decimal: str | None, doubt_point: bool = False) -> list[float]:
    """Every number that a value may mean, given the decimal mark if that is known.

    >>> readings("1,5", None), readings("1.234,5", None), readings("1,234", None)
    ([1.5], [1234.5], [1234, 1.234])
    >>> readings("1.234", None), readings("1.234", None, doubt_point=True), readings("1,5", ".")
    ([1.234], [1.234, 1234], [])
    """
    if not isinstance(value, str):
        return [value] if isinstance(value, int | float) else []
    text = value.strip().replace("−", "-")
    if not doubt_point and decimal != "," and (plain := number(text)) is not None:
        return [plain]
    found = (_with_mark(text, mark) for mark in decimal or ".,")
    return list(dict.fromkeys(n for n in found if n is not None))


def _with_mark(text: str, mark: str) -> float | None:
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    elif mark == "," and "." in text:
        return None
    return number(text.replace(mark, "."))


def unclear(numbers: list[float]) -> BadObservation:
    return BadObservation(
        f"may be {numbers[0]} or {numbers[1]}; give the decimal mark: --decimal . or --decimal ,",
        "ambiguous",
    )


def not_a_number(decimal: str | None) -> BadObservation:
    mark = f" with the decimal mark {quoted(decimal)}" if decimal else ""
    return BadObservation(f"is not a number{mark}")


def count(value: Value, decimal: str | None) -> int:
    """A number of times."""
    numbers = readings(value, decimal, doubt_point=True)
    if not numbers:
        raise not_a_number(decimal)
    # 20,127 is no fraction, since a count is whole. But programs write 20.127 for one.
    if len(numbers) > 1 and ("," not in str(value) or not numbers[1] % 1):
        raise unclear(numbers)
    if numbers[0] > MAX_COUNT:
        raise BadObservation("is past the limit of 10^12", "limit")
    if numbers[0] < 0 or numbers[0] % 1:
        raise BadObservation("is not a whole number, 0 or more")
    return int(numbers[0])


def amount(value: Value, decimal: str | None, doubt_point: bool) -> float:
    numbers = [] if isinstance(value, bool) else readings(value, decimal, doubt_point)
    if not numbers:
        raise not_a_number(decimal)
    if len(numbers) > 1:
        raise unclear(numbers)
    if abs(numbers[0]) > MAX_AMOUNT:
        raise BadObservation("is past the limit of ±10^15", "limit")
    return float(numbers[0])


def seconds_of(value: Value, mapping: FieldMapping, needs_year: bool = True) -> float:
    """A time, in Unix seconds. One that is only compared with its like may go without a year."""
    zone, pattern = parse_zone(mapping.timezone), mapping.time_pattern
    if needs_year and pattern and not has_year(pattern) and not isinstance(value, datetime):
        raise BadObservation("has no year by its --time-format; the pattern needs %Y or %y")
    try:
        moment = value if isinstance(value, datetime) else _moment(value, mapping, zone)
        if isinstance(moment, datetime) and moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
        seconds = to_seconds(moment)
    except BadObservation:
        raise
    except (ValueError, OverflowError):
        raise _not_a_time(mapping) from None
    if seconds >= MILLISECONDS_FROM:  # as an observation would take them
        raise BadObservation("is more than a day ahead", "future")
    return seconds


def _moment(value: Value, mapping: FieldMapping, zone: tzinfo) -> datetime | float:
    text, spelling, pattern = as_text(value), mapping.time_format, mapping.time_pattern
    if (pattern or not spelling) and (moment := moment_of(text, mapping.date_order, pattern, zone)):
        return moment
    (n,) = readings(value, mapping.decimal)
    if isinstance(n, bool):
        raise ValueError
    if spelling in _DAY_ZERO:
        return _DAY_ZERO[spelling] + timedelta(seconds=round(n * 86_400, 3))
    if not spelling:
        check_is_no_date(text.strip(), n)
    return n


def _not_a_time(mapping: FieldMapping) -> BadObservation:
    if mapping.time_format:
        return BadObservation(f"is not a time in the format {quoted(mapping.time_format)}")
    order = f" in the order {mapping.date_order}" if mapping.date_order else ""
    return BadObservation(f"is not a time{order}; if it is one, describe it with --time-format")
