"""Protobuf's message types that stand for one value, each converted a column at a time."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from google.protobuf.json_format import Error, MessageToDict

from streamer.formats.blocks import attempt
from streamer.formats.schemas import OUT_OF_RANGE, scaled, shortest
from streamer.formats.values import to_value

Convert: TypeAlias = Callable[[Sequence[Any]], list[Any]]

_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800


def _timestamps(messages: Sequence[Any]) -> list[Any]:
    """As RFC 3339 text, which is how Protobuf's JSON has them."""
    seconds, nanos = (
        np.fromiter(map(attrgetter(name), messages), np.int64, len(messages))
        for name in ("seconds", "nanos")
    )
    is_odd = (seconds < _YEAR_1) | (seconds >= _YEAR_10000) | (nanos < 0) | (nanos >= 10**9)
    moments = np.where(is_odd, 0, seconds * 10**6 + nanos // 1_000).astype("M8[us]")
    texts: list[Any] = np.datetime_as_string(moments, timezone="UTC").tolist()
    for row in np.flatnonzero(is_odd).tolist():
        texts[row] = OUT_OF_RANGE
    return texts


def _each(convert: Callable[[Any], Any], messages: Sequence[Any]) -> list[Any]:
    values, failed = attempt(convert, messages, (ValueError, ArithmeticError, Error))
    for row in failed:
        values[row] = OUT_OF_RANGE
    return values


_WRAPPERS = "Double", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String"
_ONE_BY_ONE: dict[str, Callable[[Any], Any]] = {
    **{f"google.protobuf.{kind}Value": attrgetter("value") for kind in _WRAPPERS},
    **{f"google.protobuf.{kind}": MessageToDict for kind in ("Struct", "Value", "ListValue")},
    "google.protobuf.BytesValue": lambda m: to_value(m.value),
    "google.protobuf.FloatValue": lambda m: shortest(m.value),
    "google.protobuf.Duration": lambda m: (m.seconds * 10**9 + m.nanos) / 10**9,
    "google.type.Date": lambda m: f"{m.year:04}-{m.month:02}-{m.day:02}",
    "google.type.Decimal": lambda m: Decimal(m.value) if m.value else None,
    "confluent.type.Decimal": lambda m: scaled(m.value, m.scale),
}
WELL_KNOWN: dict[str, Convert] = {
    "google.protobuf.Timestamp": _timestamps,
    **{name: partial(_each, convert) for name, convert in _ONE_BY_ONE.items()},
}
