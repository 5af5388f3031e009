"""Numbers that would pass for Unix times, but are more likely dates: 202406 is not in 1970."""

import re
import time

from streamer.core.observations import MAX_AHEAD
from streamer.core.zones import UnclearTime

_Y, _M, _D = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_H, _SIXTY = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_SHAPES = {  # a spreadsheet or JSON drops a leading zero
    "%Y": _Y,
    "%Y%m": _Y + _M,
    "%y%m%d": rf"\d?\d{_M}{_D}",
    "%d%m%y": rf"(?:{_D}|[1-9]){_M}\d\d",
    "%m%d%y": rf"(?:{_M}|[1-9]){_D}\d\d",
    "%Y%j": rf"{_Y}[0-3]\d\d",
    "%d%m%Y": rf"(?:{_D}|[1-9]){_M}{_Y}",
    "%m%d%Y": rf"(?:{_M}|[1-9]){_D}{_Y}",
    "%y%m%d%H%M%S": rf"\d\d{_M}{_D}{_H}{_SIXTY}{_SIXTY}",
}
_ANY_SHAPE = re.compile("|".join([*_SHAPES.values(), rf"{_Y}(?:\d{{2,4}}|\.\d+)", r"0\d{3,}"]))
_TO_THE_HOUR = re.compile(_Y + _M + _D + _H)
_DAYS_FROM, _EXCEL_1970, _EXCEL_2064 = 10_000, 25_569, 60_000


def check_is_no_date(text: str, n: float) -> None:
    """Raise UnclearTime if the number `n`, spelled `text`, may be a date."""
    if _EXCEL_1970 <= n < _EXCEL_2064 and not text.startswith("0"):
        raise _unclear("a spreadsheet's day number", "say which: --time-format excel")
    if _DAYS_FROM <= n < _EXCEL_1970 and not text.startswith("0"):
        raise _unclear("a number of days since 1970", "say which: --time-format days")
    if _ANY_SHAPE.fullmatch(text):
        fitting = [pattern for pattern, shape in _SHAPES.items() if re.fullmatch(shape, text)]
        example = f"'{fitting[0]}'" if len(fitting) == 1 else "and its pattern"
        raise _unclear("a date", f"say which: --time-format {example}")
    if _TO_THE_HOUR.fullmatch(text) and n > time.time() + MAX_AHEAD:
        raise _unclear("a date with its hour", "say which: --time-format '%Y%m%d%H'")


def _unclear(reading: str, remedy: str) -> UnclearTime:
    return UnclearTime(f"may be {reading} or a Unix time", f"{remedy} or --time-format unix")
