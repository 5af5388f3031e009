"""The wire format of an observation: decoding, validation and limits."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from streamer.core.parsing import plain
from streamer.core.times import is_milliseconds, to_seconds, with_zone
from streamer.errors import BadObservation, quoted

Kind: TypeAlias = Literal["coin", "category"]

SUCCESS, FAILURE = COIN_OUTCOMES = ("success", "failure")
DEFAULT_KEY = "default"

MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
MAX_TEXT_BYTES = 1024
MAX_COUNT = 10**12
MAX_AHEAD = 86_400

_FLIPS = {
    **dict.fromkeys([True, "true", "1"], SUCCESS),
    **dict.fromkeys([False, "false", "0"], FAILURE),
}


class Observation(msgspec.Struct, omit_defaults=True, gc=False):
    """What happened to one key of one model.

    Give exactly one of: `success`; `successes` with `trials`; `category`; `counts`.
    """

    model: str
    key: str | int = DEFAULT_KEY
    success: bool | int | str | None = None
    category: str | int | None = None
    successes: int | float | None = None
    trials: int | float | None = None
    counts: dict[str, int | float] | None = None
    time: Annotated[datetime, msgspec.Meta(tz=True)] | float | None = None
    id: str | int | None = None

    @property
    def kind(self) -> Kind:
        return "coin" if self.category is None and self.counts is None else "category"


def outcomes_of(observation: Observation) -> dict[str, int]:
    """How often each outcome happened, leaving out those that did not.

    >>> outcomes_of(Observation("signup", successes=40, trials=100))
    {'success': 40, 'failure': 60}
    """
    o = observation
    if o.successes is None and o.trials is None and o.counts is None:
        return {single_outcome(o.success, o.category): 1}
    if o.success is not None or o.category is not None:
        raise _not_exactly_one()
    if o.counts is None:
        if o.successes is None or o.trials is None:
            raise BadObservation('"successes" and "trials" go together')
        successes, trials = _count("successes", o.successes), _count("trials", o.trials)
        if successes > trials:
            raise BadObservation(f"{successes} successes in only {trials} trials")
        counts = {SUCCESS: successes, FAILURE: trials - successes}
    elif o.successes is None and o.trials is None:
        counts = {text("category", c): _count("a count", n) for c, n in o.counts.items()}
    else:
        raise _not_exactly_one()
    return {outcome: n for outcome, n in counts.items() if n}


def single_outcome(success: bool | int | str | None, category: str | int | None) -> str:
    """The outcome of one flip or one roll."""
    if (success is None) == (category is None):
        raise _not_exactly_one()
    if category is not None:
        return text("category", category)
    if success not in _FLIPS:
        raise BadObservation(f'"success" is true, false, 1 or 0, not {quoted(success)}')
    return _FLIPS[success]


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


def check_model_name(name: str) -> None:
    if not isinstance(name, str) or not MODEL_NAME.fullmatch(name):
        raise BadObservation(
            f"{quoted(name)} cannot name a model: use up to 128 letters, digits, '_', '.' and '-', "
            "starting with a letter or digit"
        )


def event_time(time: datetime | float, now: float) -> float:
    """An observation's time in Unix seconds."""
    try:
        seconds = to_seconds(time)
    except ValueError as error:
        raise BadObservation(str(error)) from None
    if seconds > now + MAX_AHEAD:
        raise BadObservation(f"the time {time} is more than a day ahead", "future")
    return seconds


def check_times(times: Collection[datetime | float], now: float) -> None:
    """Refuse what `event_time` would, looking only at the extremes where that is enough."""
    if set(map(type, times)) in ({datetime}, {float}):
        ordered: Collection[Any] = times
        first, last = min(ordered), max(ordered)
        if isinstance(first, datetime) or is_milliseconds(first) == is_milliseconds(last):
            times = (first, last)
    for time in times:
        event_time(time, now)


def _count(field: str, value: int | float) -> int:
    if value < 0 or (isinstance(value, float) and not value.is_integer()):
        raise BadObservation(f"{field} must be a whole number, 0 or more, not {quoted(value)}")
    if value > MAX_COUNT:
        raise BadObservation(f"{field} is past the limit of 10^12", "limit")
    return int(value)


def _not_exactly_one() -> BadObservation:
    return BadObservation(
        'give exactly one of "success", "successes" with "trials", "category" and "counts"'
    )


_one = msgspec.json.Decoder(Observation).decode
_one_or_many = msgspec.json.Decoder(Observation | list[Observation]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
decode_trusted = msgspec.json.Decoder(list[Observation]).decode
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def decode(value: bytes) -> Sequence[Observation | BadObservation]:
    """Each item of a record or a body, or why it is unreadable. One bad item spoils no other."""
    try:
        value.decode()  # msgspec does not look at the bytes of fields that it skips
        try:
            decoded = _one_or_many(value)
        except msgspec.ValidationError:
            if not value.lstrip().startswith(b"["):
                raise
            return [_decode_item(item) for item in _items(value)]
    except UNREADABLE as error:
        return [unreadable(error)]
    return decoded if isinstance(decoded, list) else [decoded]


def decode_or_refuse(value: bytes) -> list[Observation]:
    """Like `decode`, but it stops at the first unreadable item and raises, naming it."""
    try:
        value.decode()
        decoded = _one_or_many(value)
    except UNREADABLE as error:
        refusal = unreadable(error)
        if place := re.fullmatch(r"(.*) - at `\$\[(\d+)\]\.?(.*)`", str(refusal)):
            cause = f"{place[1]} - at `{place[3]}`" if place[3] else place[1]
            refusal = BadObservation(f"item {int(place[2]) + 1}: {cause}")
        raise refusal from None
    return decoded if isinstance(decoded, list) else [decoded]


def decode_singles(values: list[bytes]) -> list[Observation] | None:
    """The common case, at the speed of C: every value is one readable observation. Else None."""
    try:
        b"\n".join(values).decode()
        return list(map(_one, values))
    except UNREADABLE:
        return None


def convert(item: object) -> Observation:
    """An observation from a dict in the wire format, with its types checked.

    It may hold NumPy's numbers, and a datetime without a zone, which is taken as UTC.
    """
    try:
        if isinstance(item, dict) and isinstance(time := item.get("time"), datetime):
            item = {**item, "time": with_zone(time)}
        return msgspec.convert(plain(item), Observation)
    except (TypeError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadObservation(str(unreadable(error))) from None


def _decode_item(item: msgspec.Raw) -> Observation | BadObservation:
    try:
        return _one(item)
    except UNREADABLE as error:
        return unreadable(error)


def unreadable(error: Exception) -> BadObservation:
    match error:
        case msgspec.ValidationError():
            return BadObservation(str(error).replace("`$.", "`").replace(" | null", ""))
        case UnicodeDecodeError():
            return BadObservation("not UTF-8", "not_utf8")
        case RecursionError():
            return BadObservation("nested too deeply", "too_deep")
    return BadObservation(str(error), "not_json")
