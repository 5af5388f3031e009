"""An Arrow array as Python's values. Importing this needs pyarrow."""

from datetime import timedelta
from operator import methodcaller
from typing import Any

import pyarrow as pa
from pyarrow import types

from streamer.formats.blocks import attempt
from streamer.formats.values import Unusable

_UNREADABLE = OverflowError, ValueError, KeyError, pa.ArrowException
_AS_PYTHON = methodcaller("as_py", maps_as_pydicts="strict")


def values_of(array: Any) -> list[Any]:
    """Lists stay lists, and structs and maps become dicts."""
    if isinstance(array, pa.ExtensionArray) and array.type.extension_name != "arrow.uuid":
        return values_of(array.storage)
    if types.is_timestamp(array.type) or types.is_date(array.type):
        array = array.dictionary_encode()  # making a datetime is slow
    if types.is_dictionary(array.type):
        codes = array.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        if len(array.dictionary) > len(array):
            return _each(array.dictionary_decode())
        return list(map([*_each(array.dictionary), None].__getitem__, codes.tolist()))
    return _each(array)


def _each(array: Any) -> list[Any]:
    # A float32 goes by way of text, so that its 0.1 is 0.1.
    if (final := _retyped(array.type, pa.float64())) != array.type:
        array = array.cast(_retyped(array.type, pa.string()), safe=False).cast(final)
    values: list[Any]
    try:
        values = array.to_pylist(maps_as_pydicts="strict" if types.is_nested(array.type) else None)
    except _UNREADABLE:
        values, failed = attempt(_AS_PYTHON, array, _UNREADABLE)
        for row in failed:
            values[row] = Unusable("holds a value that is damaged or out of range")
    if types.is_duration(array.type):
        return [v.total_seconds() if isinstance(v, timedelta) else v for v in values]
    return values


def _retyped(kind: Any, float32: Any) -> Any:
    """With `float32` for that type and microseconds for nanoseconds, which Python cannot hold."""

    def member(field: Any) -> Any:
        return field.with_type(_retyped(field.type, float32))

    if types.is_struct(kind):
        return pa.struct(map(member, kind))
    if types.is_map(kind):
        return pa.map_(kind.key_field, member(kind.item_field))
    if types.is_list(kind) or types.is_large_list(kind):
        return (pa.list_ if types.is_list(kind) else pa.large_list)(member(kind.value_field))
    if getattr(kind, "unit", None) != "ns":
        return float32 if types.is_float32(kind) else kind
    if types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if types.is_duration(kind) else pa.time64("us")
