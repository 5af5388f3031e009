"""Finding the fields that a mapping names: in a header, in JSON and in Python's records."""

from collections import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeAlias
from unicodedata import normalize

import msgspec

from streamer.core.observations import UNREADABLE, unreadable
from streamer.errors import BadObservation, BadRequest, quoted, suggestion
from streamer.formats.values import PLAIN, Value, to_value

Row: TypeAlias = tuple[Value, ...]

_ABSENT = object()
_NOT_RECORDS = PLAIN | {list, tuple, bytes}
_Tree: TypeAlias = "dict[str, _Tree]"
_LONGEST_FAST_PATH = 16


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


def row_of(record: object, fields: Sequence[str]) -> Row | BadObservation:
    """These fields of a dict or an object. One that is absent is None."""
    if type(record) in _NOT_RECORDS:
        return BadObservation(f"expected a record with named fields, not {quoted(record)}")
    found = [_find(record, field) for field in fields]
    return tuple([None if value is _ABSENT else to_value(value) for value in found])


class Unseen:
    """Tells a misspelled field, which no record has, from one that some records lack."""

    def __init__(self, fields: Iterable[str]) -> None:
        self.fields = sorted(fields)
        self._sample: object = None

    def look(self, records: Iterable[object]) -> None:
        for record in records:
            if not self.fields:
                return
            self.fields = [field for field in self.fields if _find(record, field) is _ABSENT]
            if self._sample is None and type(record) not in _NOT_RECORDS:
                self._sample = record

    def check(self, name: str | None) -> None:
        if self.fields and self._sample is not None:
            error = no_such("record has the field", self.fields[0], list(_paths(self._sample)))
            raise BadRequest(f"{name}: {error}") if name else error


class Picker:
    """Takes fields from JSON. Those spelled exactly are decoded in C, and the rest is skipped."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self._fast = _fast_path(fields)

    def all(self, documents: Iterable[str]) -> list[Row] | None:
        """The common case: each is one object with every field. Else None."""
        if self._fast:
            decode, take = self._fast
            try:
                return list(map(take, map(decode, documents)))
            except UNREADABLE:
                pass
        return None

    def rows(self, document: str) -> Sequence[Row | BadObservation]:
        """The row of an object, or of each item of an array."""
        if self._fast:
            try:
                return (self._fast[1](self._fast[0](document)),)
            except UNREADABLE:
                pass
        try:
            return [row_of(record, self._fields) for record in records_in(document)]
        except UNREADABLE as error:
            return [unreadable(error)]


def records_in(document: str) -> list[object]:
    decoded = msgspec.json.decode(document)
    return decoded if isinstance(decoded, list) else [decoded]


def _fast_path(fields: Sequence[str]) -> tuple[Callable[[str], Any], Callable[[Any], Row]] | None:
    tree: _Tree = {}
    attributes, leaves = [], []
    for field in fields:
        node, route = tree, []
        for name in field.split("."):
            child = node.setdefault(name, {})
            route.append(f"f{list(node).index(name)}")
            node = child
        attributes.append(".".join(route))
        leaves.append(node)
    if any(leaves) or any(field.count(".") > _LONGEST_FAST_PATH for field in fields):
        return None
    try:
        decode = msgspec.json.Decoder(_struct(tree)).decode
    except ValueError:  # msgspec takes no name with a quote or a backslash
        return None
    take: Any = attrgetter(*attributes)
    return decode, take if len(fields) > 1 else lambda record: (take(record),)


def _struct(tree: _Tree) -> Any:
    if not tree:
        return str | int | float | bool | None
    members = [(f"f{i}", _struct(child)) for i, child in enumerate(tree.values())]
    names = {f"f{i}": name for i, name in enumerate(tree)}
    return msgspec.defstruct("Picked", members, rename=names, gc=False)


def _find(record: object, path: str) -> object:
    """A name may itself hold dots, so each way of splitting the path is tried."""
    dot = path.find(".")
    while dot >= 0:
        inner = _member(record, path[:dot])
        if inner is not _ABSENT and (found := _find(inner, path[dot + 1 :])) is not _ABSENT:
            return found
        dot = path.find(".", dot + 1)
    return _member(record, path)


def _member(record: object, name: str) -> object:
    if isinstance(record, dict | abc.Mapping):
        if name in record:
            return record[name]
        wanted = _folded_name(name)
        near = [k for k in record if type(k) is str and len(k) < 200 and _folded_name(k) == wanted]
        return record[near[0]] if len(near) == 1 else _ABSENT
    if isinstance(record, list) or type(record) is tuple:
        is_index = name.isdecimal() and len(name) < 10 and int(name) < len(record)
        return record[int(name)] if is_index else _ABSENT
    return _ABSENT if type(record) in PLAIN else getattr(record, name, _ABSENT)


_folded_name = lru_cache(4096)(folded)


def _paths(record: object, depth: int = 5) -> Iterator[str]:
    """The dotted path of each of a record's values."""
    if isinstance(record, abc.Mapping) and depth:
        for name, value in record.items():
            yield from [f"{name}.{path}" for path in _paths(value, depth - 1)] or [str(name)]
