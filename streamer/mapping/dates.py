"""Times as files spell them. Which number is the day and which the month is never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from streamer.core.mappings import FieldMapping, parse_zone
from streamer.core.times import MILLISECONDS_FROM, to_seconds
from streamer.errors import BadObservation, quoted
from streamer.formats.values import Value, as_text, readings

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:n]: i for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d([.,]\d+)?)?)?(Z|[+-]\d\d:?\d\d)?)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:T?(\d{4}(?:\d\d)?)(Z|[+-]\d{4})?)?")
_SPELLED = re.compile(
    r"""\[?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?
    (?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,\ 年]{1,2}
    (?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,\ 月]{1,3}
    (?P<c>\d{1,4})[.日]?
    (?:(?:[t:_]|,?\ (?:at\ )?)
       (?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?
       \ ?(?:(?P<half>[ap])\.?m\.?)?
       \ ?(?P<zone>[a-z]{1,5})?\ ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?)?
    )?\]?""",
    re.VERBOSE,
)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_1970, _EXCEL_2064 = 25_569, 60_000


def seconds_of(value: Value, mapping: FieldMapping) -> float:
    """Unix seconds.

    >>> spellings = "1970-01-13", "13/01/1970", "Jan 13, 1970 1:00 AM +01:00", "19700113"
    >>> {seconds_of(spelling, FieldMapping()) / 86400 for spelling in spellings}
    {12.0}
    """
    try:
        moment = value if isinstance(value, datetime) else _moment(value, mapping)
        if isinstance(moment, datetime) and moment.tzinfo is None:
            moment = moment.replace(tzinfo=parse_zone(mapping.timezone))
        seconds = to_seconds(moment)
    except BadObservation:
        raise
    except (ValueError, OverflowError, re.error):
        raise _not_a_time(mapping) from None
    if seconds >= MILLISECONDS_FROM:  # as an observation would take them
        raise BadObservation("is more than a day ahead", "future")
    return seconds


def _not_a_time(mapping: FieldMapping) -> BadObservation:
    if mapping.time_format:
        return BadObservation(f"is not a time in the format {quoted(mapping.time_format)}")
    order = f" in the order {mapping.date_order}" if mapping.date_order else ""
    return BadObservation(f"is not a time{order}; if it is one, describe it with --time-format")


def _moment(value: Value, mapping: FieldMapping) -> datetime | float:
    text, spelling = " ".join(as_text(value).split()), mapping.time_format
    if spelling and "%" in spelling:
        return datetime.strptime(text, spelling)
    if not spelling:
        if _ISO.fullmatch(text):
            return datetime.fromisoformat(text)
        if compact := _COMPACT.fullmatch(text):
            with suppress(ValueError):
                return datetime.fromisoformat(
                    f"{compact[1]}T{compact[2] or '00'}{compact[3] or ''}"
                )
        if parts := _SPELLED.fullmatch(text.lower()):
            day = _date(parts["a"], parts["b"], parts["c"], mapping.date_order)
            return datetime.combine(day, _clock(parts), _zone(parts))
    (n,) = readings(value, mapping.decimal)
    if spelling == "excel":
        return _EXCEL_EPOCH + timedelta(seconds=round(n * 86_400, 3))
    if not spelling and isinstance(value, str) and _EXCEL_1970 <= n < _EXCEL_2064:
        raise BadObservation(
            "may be a spreadsheet's day number or Unix seconds; "
            "say which: --time-format excel or --time-format unix",
            "ambiguous",
        )
    return n


def _date(a: str, b: str, c: str, order: str | None) -> date:
    if len(a) == 4 and a.isdigit():
        orders = ["ymd"]
    elif a.isalpha():
        orders = ["mdy"]
    elif b.isalpha():
        orders = ["ymd" if order == "ymd" and len(c) < 4 else "dmy"]
    else:
        orders = [order] if order else ["dmy", "mdy", "ymd"][: 2 if len(c) == 4 else 3]
    dates = {}
    for each in orders:
        part = dict(zip(each, (a, b, c), strict=True))
        with suppress(ValueError):
            month = _MONTH.get(part["m"]) or int(part["m"])
            dates[each] = date(_year(part["y"]), month, int(part["d"]))
    if len(set(dates.values())) > 1:
        raise BadObservation(
            f"may be {' or '.join(dict.fromkeys(map(str, dates.values())))}; say which: "
            + " or ".join(f"--date-order {each}" for each in dates),
            "ambiguous",
        )
    (only,) = set(dates.values())
    return only


def _year(digits: str) -> int:
    if len(digits) == 2:  # as POSIX reads them
        return int(digits) + (1900 if int(digits) >= 69 else 2000)
    if len(digits) != 4:
        raise ValueError(digits)
    return int(digits)


def _clock(parts: re.Match[str]) -> time:
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (parts["half"] == "p")
    return time(hour, minute, second, int((parts["fraction"] or ".")[1:7].ljust(6, "0")))


def _zone(parts: re.Match[str]) -> tzinfo | None:
    if parts["zone"] not in (None, "z", "ut", "utc", "gmt"):
        name = parts["zone"].upper()
        raise BadObservation(
            f"names its zone {name}, and such names mean different zones in different places; "
            f"use --timezone, with a --time-format that ends in {name}",
            "ambiguous",
        )
    if parts["sign"]:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        return timezone(-offset if parts["sign"] == "-" else offset)
    return UTC if parts["zone"] else None
