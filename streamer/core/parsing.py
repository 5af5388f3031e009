"""Typed requests from plain values, with errors that people can read."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import TypeVar

import msgspec

from streamer.core.misfits import misfits
from streamer.errors import BadRequest, printable

S = TypeVar("S", bound=msgspec.Struct)

_PLAIN_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.I)
_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,100}")


def number(text: str) -> float | None:
    """A number as programs write it. Integers stay exact."""
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    return float(text) if _PLAIN_NUMBER.fullmatch(text) else None


def parse(fields: Mapping[str, object], into: type[S], strict: bool = True) -> S:
    """`fields` as the struct `into`. Unless `strict`, text may stand for numbers and booleans."""
    try:
        given = plain(fields)
    except (TypeError, ValueError, RecursionError) as error:
        raise _unexplained(error) from None
    try:
        return msgspec.convert(given, into, strict=strict)
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        found = misfits(given, into, strict) if isinstance(given, dict) else iter(())
        raise next(found, _unexplained(error)) from None


def _unexplained(error: Exception) -> BadRequest:
    return BadRequest(printable(str(error)[:300]))


def plain(value: object) -> object:
    """`value` in the types that JSON has. Raises TypeError or ValueError if it has no such form."""
    result = msgspec.to_builtins(value, builtin_types=[timedelta], enc_hook=_simpler, str_keys=True)
    if isinstance(result, dict):
        spans = {k: int(v.total_seconds()) for k, v in result.items() if isinstance(v, timedelta)}
        result |= spans
    msgspec.json.encode(result)  # refuses lone surrogates, which no store could hold
    return result


def _simpler(value: object) -> object:
    if isinstance(value, datetime):  # pandas' Timestamp
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} makes no sense here")
