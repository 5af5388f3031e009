"""Whole columns of times, in the spellings that programs write. Every time may differ."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import reduce
from itertools import compress, repeat
from operator import attrgetter, sub
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.core.dates import MONTH
from streamer.core.observations import MAX_AHEAD
from streamer.core.times import LONG_AGO, MILLISECONDS_FROM
from streamer.counting.coded import coded
from streamer.counting.events import RowNumbers, Seconds, groups
from streamer.formats.blocks import attempt
from streamer.mapping.columns import Mask, as_numbers, as_texts, is_of

# A shape is a text with 0 for each digit.
_ISO_SHAPE = re.compile(
    rb"(0000-00-00(?:[T ]00:00(?::00(?:\.0{1,9})?)?(?=[-+Z]|\Z)|\Z))(Z|[-+]00:?00)?"
)
_APACHE_SHAPE = re.compile(rb"00/([A-Za-z]{3})/0000:00:00:00 [-+]0000")
_UNIX_SHAPE = re.compile(rb"0{10}(?:000){0,3}")
_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_WIDTH = 36  # a text that is cut to this is longer than any shape that fits
_ISO_PARTS = (0, 4), (5, 7), (8, 10), (11, 13), (14, 16), (17, 19), (20, 26)
_EPOCH = datetime(1970, 1, 1)
_FIRST_YEAR = 1800
_MONTH_STARTS = np.arange("1800", "2200", dtype="M8[M]").astype("M8[D]").astype(np.int64)
"""In days since 1970. A month that is clipped to either end is too far off in any case."""


def quick_seconds(column: Sequence[Any], zone: tzinfo) -> tuple[Seconds, Mask]:
    """A Quick for Unix times, datetimes, ISO 8601 and Apache's. `zone` is for those with none."""
    types = set(map(type, column))
    seconds = _of_texts(column, zone) if str in types else np.full(len(column), np.nan)
    if types & {int, float}:
        of_numbers = _of_numbers(column, types)
        seconds = np.where(np.isnan(of_numbers), seconds, of_numbers)
    if datetime in types:
        rows = is_of(datetime, column)
        seconds[rows] = _of_datetimes(list(compress(column, rows.tobytes())), zone)
    return seconds, ~((seconds >= LONG_AGO) & (seconds < MILLISECONDS_FROM))


def _of_numbers(column: Sequence[Any], types: set[type]) -> Seconds:
    numbers = as_numbers(column, types)
    seconds = _of_unix(numbers)
    if (rows := (numbers >= 1e18) & (numbers < 9e18)).any():  # more digits than a float has
        nanoseconds = np.fromiter(compress(column, rows.tobytes()), np.int64)
        seconds[rows] = nanoseconds // 1000 / 1e6
    return seconds


def _of_unix(numbers: Seconds) -> Seconds:
    """NaN for those that may be dates, like 20130624, 2013062412 and 201306241230."""
    seconds = np.where((numbers >= 1e8) & (numbers < time.time() + MAX_AHEAD), numbers, np.nan)
    for least, per_second in (1e12, 1e3), (1e15, 1e6):
        rows = (numbers >= least) & (numbers < 9 * least)
        seconds[rows] = numbers[rows] / per_second
    return seconds


def _of_texts(column: Sequence[Any], zone: tzinfo) -> Seconds:
    """Texts of one shape have their zones in one place, and their digits too."""
    texts, joined = as_texts(column)
    if not joined.isascii() or "\0" in joined:
        texts = [text if text.isascii() and "\0" not in text else "" for text in texts]
    fixed = np.array(texts, f"S{_WIDTH}")
    shapes = fixed.tobytes().translate(_TO_ZEROS)
    seconds = np.full(len(texts), np.nan)
    for rows in _alike(shapes):
        start = rows[0] * _WIDTH
        spelled = shapes[start : start + _WIDTH].rstrip(b"\0")
        letters = fixed.take(rows).view(np.uint8).reshape(len(rows), _WIDTH)
        if shape := _ISO_SHAPE.fullmatch(spelled):
            local = _local_microseconds(letters[:, : shape.end(1)])
            if shape[2] == b"Z" or (not shape[2] and zone is UTC):
                seconds[rows] = local / 1e6
            elif shape[2]:
                seconds[rows] = (local - _offsets(_cut(letters, *shape.span(2))) * 1e6) / 1e6
            else:
                seconds[rows] = (local - _offsets_in(zone, local) * 1e6) / 1e6
        elif _UNIX_SHAPE.fullmatch(spelled):
            seconds[rows] = _of_digits(letters[:, : len(spelled)])
        elif (shape := _APACHE_SHAPE.fullmatch(spelled)) and (
            month := MONTH.get(shape[1].decode().lower())
        ):
            seconds[rows] = _of_apache(letters, month)
    return seconds


def _alike(shapes: bytes) -> list[RowNumbers]:
    """The rows of each shape. Most often all have the first one's, or all but a few."""
    each = np.frombuffer(shapes, f"S{_WIDTH}")
    if shapes == shapes[:_WIDTH] * len(each):
        return [np.arange(len(each))]
    is_usual = each == each[0]
    others = np.flatnonzero(~is_usual)
    labels = coded(each[others].tolist(), len(others)).codes
    return [np.flatnonzero(is_usual), *(others[rows] for _, rows in groups(labels))]


def _of_digits(letters: NDArray[np.uint8]) -> Seconds:
    digits = letters[:, :16].astype(np.int64) - ord("0")  # nanoseconds are cut to microseconds
    numbers = digits @ 10 ** np.arange(digits.shape[1], dtype=np.int64)[::-1]
    return np.where(digits[:, 0] > 0, _of_unix(numbers.astype(np.float64)), np.nan)


def _of_apache(letters: NDArray[np.uint8], month: int) -> Seconds:
    """10/Oct/2000:13:55:36 -0700, with its parts put in ISO 8601's order."""
    iso = np.tile(np.frombuffer(b"0000-%02d-00T00:00:00" % month, np.uint8), (len(letters), 1))
    iso[:, :4], iso[:, 8:10], iso[:, 11:] = letters[:, 7:11], letters[:, :2], letters[:, 12:20]
    offsets = np.where(letters[:, 24] < ord("6"), _offsets(_cut(letters, 21, 26)), np.nan)
    return (_local_microseconds(iso) - offsets * 1e6) / 1e6


def _cut(letters: NDArray[np.uint8], start: int, stop: int) -> NDArray[np.bytes_]:
    return np.ascontiguousarray(letters[:, start:stop]).view(f"S{stop - start}").ravel()


def _local_microseconds(letters: NDArray[np.uint8]) -> Seconds:
    """NaN for what is no date, and for one too far off for a float to hold its microseconds.

    NumPy's own cast from text crashes the process on an impossible date in a long column.
    """
    digits = np.zeros((_WIDTH, len(letters)), np.int32)
    digits[: letters.shape[1]] = letters.T
    digits[: letters.shape[1]] -= ord("0")
    year, month, day, hour, minute, second, fraction = (
        reduce(lambda number, digit: number * 10 + digit, digits[start:stop])
        for start, stop in _ISO_PARTS
    )
    months = np.clip((year - _FIRST_YEAR) * 12 + month - 1, 0, len(_MONTH_STARTS) - 2)
    days = _MONTH_STARTS[months] + day - 1
    microseconds = (days * 86_400 + (hour * 3_600 + minute * 60 + second)) * 10**6 + fraction
    is_date = (month >= 1) & (month <= 12) & (day >= 1) & (days < _MONTH_STARTS[months + 1])
    is_time = (hour < 24) & (minute < 60) & (second < 60)
    return np.where(is_date & is_time & (abs(microseconds) < 2**52), microseconds, np.nan)


def _offsets(texts: NDArray[np.bytes_]) -> Seconds:
    zones = coded(texts.tolist(), len(texts))
    spelled = [f"1970-01-01T00:00{zone.decode()}" for zone in zones.values]
    moments, _ = attempt(datetime.fromisoformat, spelled, (ValueError,))
    return np.array([-m.timestamp() if m else np.nan for m in moments])[zones.codes]


def _offsets_in(zone: tzinfo, local: Seconds) -> Seconds:
    whole, at = np.unique(np.nan_to_num(local) // 1e6, return_inverse=True)
    offsets = [zone.utcoffset(_EPOCH + timedelta(seconds=each)) for each in whole.tolist()]
    return np.array([offset.total_seconds() if offset else 0.0 for offset in offsets])[at]


def _of_datetimes(moments: Sequence[Any], zone: tzinfo) -> Seconds:
    zones = list(map(attrgetter("tzinfo"), moments))
    if zone is UTC and not any(zones):
        seconds = map(timedelta.total_seconds, map(sub, moments, repeat(_EPOCH)))
        return np.fromiter(seconds, np.float64, len(moments))
    if not all(zones):  # combine is several times quicker than replace
        days, clocks = map(datetime.date, moments), map(datetime.time, moments)
        moments = list(map(datetime.combine, days, clocks, [each or zone for each in zones]))
    return np.fromiter(map(datetime.timestamp, moments), np.float64, len(moments))
