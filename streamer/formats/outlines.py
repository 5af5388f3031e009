"""What a record has, as a mapping would name it, for the message about a misspelled field."""

from collections import abc
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from streamer.core.scopes import ITSELF, UP
from streamer.formats.items import items_of
from streamer.formats.json_documents import UNREADABLE
from streamer.formats.paths import ABSENT, PAIR_KEYS, PAIR_VALUE, find_in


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
