"""What a record has, as a mapping would name it."""

from collections import abc
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from streamer.core.scopes import ITSELF, UP
from streamer.formats.items import items_of
from streamer.formats.json_documents import UNREADABLE
from streamer.formats.paths import ABSENT, PAIR_KEYS, PAIR_VALUE, find_in, from_json

_ITEMS = 10


def fields_in(record: Any, arrays: tuple[str, ...]) -> list[str]:
    """The fields of the record and of its first items, as a mapping would write them."""
    record = _decoded(record)
    fields = [UP * len(arrays) + path for path in _paths(record)]
    for depth, step in enumerate(arrays, 1):
        held = [record] if step == ITSELF else find_in([record], step)
        record = _decoded(items_of(held or [ABSENT]).values[0])
        fields = [UP * (len(arrays) - depth) + path for path in _paths(record)] + fields
    return fields


def arrays_in(record: Any, depth: int = 5) -> Iterator[str]:
    """A record's arrays, as `each` would name them."""
    if isinstance(record := _decoded(record), abc.Mapping) and depth:
        for name, value in record.items():
            if isinstance(value := _decoded(value), list):
                yield str(name)
                yield from (
                    f"{name}[].{p}" for item in value[:1] for p in arrays_in(item, depth - 1)
                )
            else:
                yield from (f"{name}.{path}" for path in arrays_in(value, depth - 1))


def examples_in(record: Any, above: str = "", depth: int = 8) -> Iterator[tuple[str, Any]]:
    """The path of each of a record's values, with that value.

    >>> list(examples_in({"a": {"b": 1}, "c": [{"d": 2}], "e": [{"key": "f", "value": 3}]}))
    [('a.b', 1), ('c[].d', 2), ('e.f', 3)]
    """
    held = from_json([record], [record])[0] if isinstance(record, str) else record
    held = _decoded(record) if isinstance(held, dict | list) else record
    if isinstance(held, list) and depth and (names := list(_paths(held))):
        held = {name: (find_in([held], name) or [None])[0] for name in names}
    if isinstance(held, abc.Mapping) and held and depth:
        for name, value in held.items():
            yield from examples_in(value, f"{above}.{name}" if above else str(name), depth - 1)
    elif isinstance(held, list) and depth:
        for item in held[:_ITEMS]:
            yield from examples_in(item, f"{above}[]", depth - 1)
    elif above:
        yield above, None if held == {} or held is ABSENT else record


def _paths(record: Any, depth: int = 5) -> Iterator[str]:
    """The dotted path of each of a record's values."""
    if not depth:
        return
    record = _decoded(record)
    if isinstance(record, abc.Mapping):
        for name, value in record.items():
            yield from [f"{name}.{path}" for path in _paths(value, depth - 1)] or [str(name)]
    elif isinstance(record, list):
        pairs = (item for item in record if isinstance(item, dict) and PAIR_VALUE in item)
        yield from (str(pair[key]) for pair in pairs for key in PAIR_KEYS if key in pair)


def _decoded(source: Any) -> Any:
    if isinstance(source, str | bytes | msgspec.Raw):
        with suppress(*UNREADABLE, UnicodeEncodeError):
            return msgspec.json.decode(source)
    return source
