"""An observation as producers write it, and the limits of its fields."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Literal, TypeAlias

import msgspec

from streamer.core.parsing import plain
from streamer.core.times import to_seconds, with_zone
from streamer.errors import BadObservation, quoted

KindName: TypeAlias = Literal["coin", "category", "amount", "experiment"]

DEFAULT_KEY = "default"

MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
MAX_TEXT_BYTES = 1024
MAX_COUNT = 10**12
MAX_AHEAD = 86_400
MAX_DIMENSIONS = 32


class Histogram(msgspec.Struct, frozen=True):
    """Many amounts at once, as an export writes them. Numbers that must be exact are text."""

    resolution: float
    digits: int
    buckets: dict[str, int]
    """Each is named by its end that is nearer to 0."""
    sum: str
    squares: str
    min: float
    max: float
    grain: str
    """A power of ten that divides every amount."""


class Observation(msgspec.Struct, omit_defaults=True, gc=False):
    """What happened to one key of one model.

    Give exactly one of: `success`; `successes` with `trials`; `category`; `counts`; `amount`.
    Beside any of the first four, the fields from `amount` on are ignored. A `key` may be an object
    of its dimensions. For an experiment it is the unit, with a `variant` or a `metric`.
    """

    model: str
    key: str | int | dict[str, str | int] = DEFAULT_KEY
    success: bool | int | str | None = None
    category: str | int | None = None
    successes: int | float | None = None
    trials: int | float | None = None
    counts: dict[str, int | float] | None = None
    time: Annotated[datetime, msgspec.Meta(tz=True)] | float | None = None
    id: str | int | None = None
    amount: float | str | None = None
    occurrences: int | float | None = None
    histogram: Histogram | None = None
    variant: str | int | None = None
    segments: dict[str, str | int | bool | None] | None = None
    metric: str | None = None

    @property
    def kind(self) -> KindName:
        if self.category is not None or self.counts is not None:
            return "category"
        if self.success is not None or self.successes is not None or self.trials is not None:
            return "coin"
        if self.metric is None and (self.amount is not None or self.histogram):
            return "amount"
        return "coin" if self.metric is None and self.variant is None else "experiment"


_OF_COUNTS = "success", "category", "successes", "trials", "counts"
_IGNORED_BESIDE_THOSE = "amount", "occurrences", "histogram", "variant", "segments", "metric"
_TYPES = {field.name: field.type for field in msgspec.structs.fields(Observation)}
_WANTED = {
    **dict.fromkeys(["model", "metric"], "text"),
    "segments": "an object of texts",
    "key": "text, a whole number, or an object of those by dimension",
    **dict.fromkeys(["category", "id", "variant"], "text or a whole number"),
    "amount": "a number",
    "histogram": "as an export writes one",
    "success": "true, false, 1 or 0",
    **dict.fromkeys(["successes", "trials", "occurrences"], "a whole number"),
    "counts": "an object with a whole number for each category",
    "time": "a time with its zone, like 2013-06-24T08:00:00Z, or Unix seconds",
}


def text(field: str, value: str | int) -> str:
    """A key, category or id as it is stored."""
    try:
        value = str(value)
        size = len(value.encode())
    except ValueError:  # a lone surrogate, or an integer of thousands of digits
        raise BadObservation(f"the {field} is not valid Unicode text") from None
    if size > MAX_TEXT_BYTES:
        raise BadObservation(f"the {field} has {size:,} bytes; the limit is 1,024", "limit")
    return value


def count(field: str, value: int | float) -> int:
    if value < 0 or (isinstance(value, float) and not value.is_integer()):
        raise BadObservation(f"{field} must be a whole number, 0 or more, not {quoted(value)}")
    if value > MAX_COUNT:
        raise BadObservation(f"{field} is past the limit of 10^12", "limit")
    return int(value)


def check_model_name(name: str) -> None:
    if not isinstance(name, str) or not MODEL_NAME.fullmatch(name):
        raise BadObservation(
            f"{quoted(name)} cannot name a model: use up to 128 letters, digits, '_', '.' and '-', "
            "starting with a letter or digit"
        )


def event_time(time: datetime | float) -> float:
    """An observation's time in Unix seconds."""
    try:
        return to_seconds(time)
    except ValueError as error:
        raise BadObservation(str(error)) from None


def ahead(time: object) -> BadObservation:
    return BadObservation(f"the time {time} is more than a day ahead", "future")


def convert(item: object) -> Observation:
    """An observation from a dict in the wire format, with its types checked.

    It may hold NumPy's numbers, and a datetime without a zone, which is taken as UTC.
    """
    if isinstance(item, Observation):
        item = msgspec.structs.asdict(item)  # its constructor checks no types
    if isinstance(item, dict):
        item = {name: item[name] for name in fields_read(item)}
        if isinstance(time := item.get("time"), datetime):
            item["time"] = with_zone(time)
        if _is_duration(item.get("amount")):
            raise BadObservation(
                '"amount" must be a number, not a duration; divide it by your unit, '
                "like timedelta(milliseconds=1)"
            )
    try:
        fields = plain(item)
    except RecursionError:
        raise BadObservation("it is nested too deeply") from None
    except (TypeError, ValueError) as error:
        raise BadObservation(str(error)) from None
    try:
        return msgspec.convert(fields, Observation)
    except msgspec.ValidationError:
        raise misfit(fields) from None


def _is_duration(value: object) -> bool:
    """Python's, pandas' or NumPy's. `plain` would cut it to whole seconds, or to its own unit."""
    return isinstance(value, timedelta) or type(value).__name__ == "timedelta64"


def fields_read(item: Mapping[str, object]) -> list[str]:
    """Those of an observation's fields that `item` has, and that are not ignored in it."""
    is_counted = any(item.get(name) is not None for name in _OF_COUNTS)
    return [
        name
        for name in _TYPES
        if name in item and not (is_counted and name in _IGNORED_BESIDE_THOSE)
    ]


def misfit(item: object) -> BadObservation:
    """Why a value of JSON's types is not an observation.

    >>> print(misfit({"model": "m", "key": []}))
    "key" must be text, a whole number, or an object of those by dimension, not a list
    """
    if not isinstance(item, Mapping):
        return BadObservation(f"an observation is an object with fields, not {shown(item)}")
    for name in filter(item.__contains__, _TYPES):
        try:
            msgspec.convert(item[name], _TYPES[name])
        except msgspec.ValidationError:
            return BadObservation(f'"{name}" must be {_WANTED[name]}, not {shown(item[name])}')
    return BadObservation("a field is given twice" if "model" in item else '"model" is missing')


def shown(value: object) -> str:
    """A value of JSON's types, as a message names it."""
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, Mapping):
        return "this object"
    if isinstance(value, float) and value != value:
        return "NaN"
    return quoted(value) if isinstance(value, str) else msgspec.json.encode(value)[:60].decode()
