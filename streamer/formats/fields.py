"""Finding the fields that a mapping names: in a header, and in records with members."""

from collections import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import Any
from unicodedata import normalize

import msgspec

from streamer.core.observations import shown
from streamer.errors import BadObservation, BadRequest, quoted, suggestion
from streamer.formats.blocks import Block
from streamer.formats.json_documents import UNREADABLE
from streamer.formats.values import PLAIN, Unusable


class _Absent:
    def __bool__(self) -> bool:
        return False


ABSENT: Any = _Absent()
"""Stands for a field that a record does not have, which is not the same as null."""

NOT_RECORDS = PLAIN | {list, tuple, bytes}


def folded(name: str) -> str:
    """A name without what people do not mean by it: case, spacing and how accents are stored."""
    return normalize("NFKC", " ".join(name.split())).casefold()


def matches(field: str, names: Sequence[str]) -> list[int]:
    """Where a field is among the names: spelled exactly, or else nearly."""
    exact = [i for i, name in enumerate(names) if name == field]
    wanted = folded(field)
    return exact or [i for i, name in enumerate(names) if folded(name) == wanted]


def column_of(field: str, names: Sequence[str]) -> int:
    """The one column that a field names."""
    found = matches(field, names)
    if not found:
        raise no_such("column", field, names)
    if len(found) > 1:
        raise BadRequest(f"columns {found[0] + 1} and {found[1] + 1} are both {quoted(field)}")
    return found[0]


def no_such(noun: str, field: str, names: Sequence[str]) -> BadRequest:
    listed = ", ".join(quoted(name, 30) for name in names[:20]) + (", …" if names[20:] else "")
    hint = suggestion(field, names[:10_000]) or (f"; there are {listed}" if names else "")
    return BadRequest(f"no {noun} {quoted(field)}{hint}")


def not_a_record(value: object) -> BadObservation:
    what = shown(value) if isinstance(value, list | bool | None) else quoted(value)
    return BadObservation(f"expected a record with named fields, not {what}")


def find(
    records: Sequence[Any], path: str, opened: Callable[[list[Any]], list[Any]] = list
) -> list[Any] | None:
    """Each record's value at a dotted path, or ABSENT; and None if no record has one.

    A name may itself hold dots, so each way of splitting the path is tried. `opened` makes the
    members of records ready to use, if they are not.

    >>> find([{"a": {"b": 1}}, {"A.b": 2}, {"a": [3]}], "a.b")[:2]
    [1, 2]
    """
    found = None
    for dot in [*(i for i, character in enumerate(path) if character == "."), len(path)]:
        if (values := _members(records, path[:dot])) is not None:
            values = opened(values)
            if dot < len(path):
                values = find(values, path[dot + 1 :], opened)
        if found and values:
            values = [b if a is ABSENT else a for a, b in zip(found, values, strict=True)]
        found = values or found
    return found


def must_have(blocks: Iterable[Block], fields: Iterable[str], name: str | None) -> Iterator[Block]:
    """The same blocks, and then an error if no record had one of the fields: it is misspelled."""
    unseen, sample = set(fields), None
    for block in blocks:
        if block.sources:
            unseen &= block.absent
            sample = block.sources[0] if sample is None else sample
        yield block
    if unseen and sample is not None:
        if isinstance(sample, str | bytes | msgspec.Raw):
            with suppress(*UNREADABLE):
                sample = msgspec.json.decode(sample)
        error = no_such("record has the field", min(unseen), list(_paths(sample)))
        raise BadRequest(f"{name}: {error}") if name else error


def _members(records: Sequence[Any], name: str) -> list[Any] | None:
    if set(map(type, records)) == {dict}:  # the usual case, with no call for each record
        near = _near(name, set().union(*records))
        if len(near) < 2:
            return list(map(dict.get, records, repeat(near[0]), repeat(ABSENT))) if near else None
    members = [_member(record, name) for record in records]
    return members if any(member is not ABSENT for member in members) else None


def _member(record: object, name: str) -> object:
    if isinstance(record, dict | abc.Mapping):
        near = [name] if name in record else _near(name, record)
        return record[near[0]] if len(near) == 1 else ABSENT
    if isinstance(record, list) or type(record) is tuple:
        is_index = name.isdecimal() and len(name) < 10 and int(name) < len(record)
        return record[int(name)] if is_index else ABSENT
    if record is ABSENT or type(record) is Unusable:
        return record
    return ABSENT if type(record) in PLAIN else getattr(record, name, ABSENT)


def _near(name: str, names: Iterable[object]) -> list[str]:
    wanted = _folded_name(name)
    texts = (each for each in names if isinstance(each, str))
    return [t for t in texts if t == name or (len(t) < 200 and _folded_name(t) == wanted)]


_folded_name = lru_cache(4096)(folded)


def _paths(record: object, depth: int = 5) -> Iterator[str]:
    """The dotted path of each of a record's values."""
    if isinstance(record, abc.Mapping) and depth:
        for name, value in record.items():
            yield from [f"{name}.{path}" for path in _paths(value, depth - 1)] or [str(name)]
