"""A query string as the fields of a struct."""

from functools import cache
from typing import NamedTuple
from urllib.parse import parse_qsl

import msgspec

from streamer.core.struct_fields import struct_fields
from streamer.errors import BadRequest, quoted, suggestion


class Parameter(NamedTuple):
    """A field that may be given `once`, or `repeated` to make a list. Neither: only JSON can."""

    name: str
    once: bool
    repeated: bool


@cache
def parameters(struct: type[msgspec.Struct]) -> dict[str, Parameter]:
    """By each name that a query string may use. `model` is in the path."""
    found = {}
    for name, field in struct_fields(struct).items():
        parameter = Parameter(name, field.scalar is not None, field.item is not None)
        found[name] = found[name.replace("_", "-")] = parameter
    if "keys" in found:
        found.setdefault("key", found["keys"])
    found.pop("model", None)
    return found


def fields_of(query: bytes, struct: type[msgspec.Struct]) -> dict[str, object]:
    """The values stay text, so that a key such as 007 is never taken for a number."""
    known = parameters(struct)
    given: dict[Parameter, list[str]] = {}
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise BadRequest("the query string is not UTF-8") from None
    for name, value in pairs:
        if name not in known:
            near = suggestion(name, {parameter.name for parameter in known.values()})
            raise BadRequest(f"there is no query parameter {quoted(name)} here{near}")
        given.setdefault(known[name], []).append(value)
    return {parameter.name: _value(parameter, values) for parameter, values in given.items()}


def _value(parameter: Parameter, values: list[str]) -> object:
    if parameter.once and len(values) == 1:
        return values[0]
    if parameter.repeated:
        return values
    if parameter.once:
        raise BadRequest(f'"{parameter.name}" is given {len(values)} times; it takes one value')
    raise BadRequest(
        f'"{parameter.name}" does not fit in a query string; POST the question as JSON'
    )
