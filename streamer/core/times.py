"""Unix seconds, and durations as people write them. dates.py reads the spellings of times."""

import re
from datetime import UTC, datetime, timedelta

from streamer.errors import BadRequest, quoted

LONG_AGO = -62_135_596_800
"""0001-01-01T00:00:00Z, which stands for "time unknown": it counts, but in no step of history."""

MILLISECONDS_FROM = 10**11
"""A Unix time from here up is in milliseconds."""

MICROSECONDS_FROM, NANOSECONDS_FROM = 10**14, 10**17

_YEAR_10000 = 253_402_300_800
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_DURATION_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([wdhms]) ?")
_MAX_DURATION = 100 * 366 * 86_400


def with_zone(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def to_seconds(time: datetime | float) -> float:
    """Unix seconds. A number's size tells its unit, and a time without a zone is UTC.

    >>> {to_seconds(1_700_000_000 * 1000**n) for n in range(4)}
    {1700000000}
    """
    if isinstance(time, datetime):
        seconds = with_zone(time).timestamp()
    elif time >= NANOSECONDS_FROM:  # cut, since a float would round it into the next second
        seconds = min(time, _YEAR_10000 * 10**9) // 1000 / 10**6
    elif time >= MICROSECONDS_FROM:
        seconds = time / 10**6
    else:
        seconds = time / 1000 if time >= MILLISECONDS_FROM else time
    if not LONG_AGO <= seconds < _YEAR_10000:
        raise ValueError(f"the time {time} is outside the years 1 to 9999")
    return seconds


def format_time(seconds: float) -> str:
    """RFC 3339 in UTC.

    >>> format_time(86400)
    '1970-01-02T00:00:00Z'
    """
    within = min(max(seconds, LONG_AGO), _YEAR_10000 - 1)
    return (_EPOCH + timedelta(seconds=within)).isoformat().replace("+00:00", "Z")


def parse_duration(duration: str | float | timedelta) -> int:
    """Whole seconds from text such as 90s, 15m, 1h30m, 7d or 2w, or from a number of seconds.

    >>> parse_duration("1h30m"), parse_duration("1.5d"), parse_duration(60)
    (5400, 129600, 60)
    """
    if isinstance(duration, timedelta):
        seconds = duration.total_seconds()
    elif isinstance(duration, str):
        spelled = duration.strip().translate(str.maketrans("WDHS", "wdhs"))  # M may mean months
        parts = [] if _DURATION_PART.sub("", spelled) else _DURATION_PART.findall(spelled)
        seconds = round(sum(float(number) * _UNITS[unit] for number, unit in parts), 6)
    else:
        seconds = duration
    if not 1 <= seconds <= _MAX_DURATION or seconds != int(seconds):
        raise BadRequest(
            f"{quoted(duration)} is not a duration; write whole seconds, up to 100 years, "
            "like 90s, 15m, 1h, 7d or 2w"
        )
    return int(seconds)


def format_duration(seconds: int) -> str:
    """The duration in the largest unit, up to days, that divides it.

    >>> format_duration(5400), format_duration(604800)
    ('90m', '7d')
    """
    unit = next(unit for unit in "dhms" if seconds % _UNITS[unit] == 0)
    return f"{seconds // _UNITS[unit]}{unit}"
