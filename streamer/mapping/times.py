"""Whole columns of times, in the spellings that programs write. Every time may differ."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import partial
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np

from streamer.core.times import LONG_AGO, MILLISECONDS_FROM
from streamer.counting.events import Seconds
from streamer.formats.blocks import attempt
from streamer.mapping.columns import Mask, as_numbers, is_of, mask
from streamer.mapping.dates import ISO

_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def quick_seconds(
    column: Sequence[Any], types: set[type], zone: tzinfo
) -> tuple[Seconds, Mask] | None:
    """A Quick for Unix times, datetimes and ISO 8601. Those without a zone are in `zone`."""
    seconds = np.full(len(column), np.nan)
    if types & {int, float}:
        # Shorter and longer numbers may be dates, like 20130624, or no times at all.
        numbers = as_numbers(column, types)
        numbers = np.where((numbers >= 1e12) & (numbers < 1e13), numbers / 1000, numbers)
        seconds = np.where(numbers >= 1e8, numbers, np.nan)
    for kind, convert in (str, _of_texts), (datetime, _of_datetimes):
        if types == {kind}:
            seconds = convert(column, zone)
        elif kind in types:
            rows = is_of(kind, column)
            seconds[rows] = convert(list(compress(column, rows.tobytes())), zone)
    return seconds, ~((seconds >= LONG_AGO) & (seconds < MILLISECONDS_FROM))


def _of_texts(texts: Sequence[Any], zone: tzinfo) -> Seconds:
    """Python reads more than ISO matches, so that is tried too: once for each shape of text."""
    seconds = np.full(len(texts), np.nan)
    shapes = "\n".join(texts).encode(errors="replace").translate(_TO_ZEROS).split(b"\n")
    if len(shapes) != len(texts):
        shapes = [text.encode(errors="replace").translate(_TO_ZEROS) for text in texts]
    known = {shape: bool(ISO.fullmatch(shape.decode())) for shape in set(shapes)}
    rows = np.arange(len(texts))
    if not all(known.values()):
        is_iso = mask(map(known.__getitem__, shapes))
        rows, texts = rows[is_iso], list(compress(texts, is_iso.tobytes()))
    moments, failed = attempt(datetime.fromisoformat, texts, (ValueError,))
    if failed:
        rows, moments = np.delete(rows, failed), list(filter(None, moments))
    seconds[rows] = _of_datetimes(moments, zone)
    return seconds


def _of_datetimes(moments: Sequence[Any], zone: tzinfo) -> Seconds:
    if not all(map(attrgetter("tzinfo"), moments)):
        in_zone = partial(datetime.replace, tzinfo=zone)
        moments = [moment if moment.tzinfo else in_zone(moment) for moment in moments]
    return np.fromiter(map(datetime.timestamp, moments), np.float64, len(moments))
