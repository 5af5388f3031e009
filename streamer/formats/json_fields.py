"""Some fields of JSON documents, as columns. All that is not asked for is skipped, in C."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, repeat
from operator import attrgetter, is_
from typing import Any, TypeAlias

import msgspec

from streamer.errors import BadObservation
from streamer.formats.blocks import Block, Fault, attempt
from streamer.formats.fields import ABSENT, find, not_a_record
from streamer.formats.json_documents import (
    UNREADABLE,
    Decoded,
    Document,
    Documents,
    decoded,
    first_character,
    unreadable,
)
from streamer.formats.values import Unusable, to_value

_Tree: TypeAlias = "dict[str, _Tree]"
_Scalar: TypeAlias = str | int | float | bool | None

_DEEPEST = 16

_one_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw] | _Scalar).decode


class JsonFields:
    """A field that is spelled exactly is decoded with its record, and any other is looked for.

    A column is the same whichever other fields are asked for, so models may share a reader.
    """

    def __init__(self, fields: Iterable[str]) -> None:
        self._fields = list(dict.fromkeys(fields))
        tree: _Tree = {}
        self._getters = {}
        for field in self._fields:
            is_branch = any(other.startswith(f"{field}.") for other in self._fields)
            is_nameable = field.isprintable() and not {'"', "\\"} & set(field)  # by msgspec
            if is_nameable and not is_branch and field.count(".") <= _DEEPEST:
                self._getters[field] = attrgetter(_grow(tree, field.split(".")))
        self._decode = msgspec.json.Decoder(_struct(tree)).decode

    def blocks(self, documents: Documents) -> Iterator[Block]:
        return map(self._block, decoded(documents, self._decode))

    def _block(self, rows: Decoded) -> Block:
        structs, sources, places, misfits, faults = rows
        for row in reversed(misfits):
            if first_character(sources[row]) != "{":
                error = not_a_record(*_opened([sources[row]]))
                faults.append(Fault(places[row], error, sources[row]))
                del structs[row], sources[row], places[row]
        columns, absent = {}, set()
        opened: dict[int, object] = {}
        for field in self._fields:
            column, lacking = self._column(field, structs)
            if lacking:
                unopened = [row for row in lacking if row not in opened]
                opened.update(zip(unopened, _opened([sources[r] for r in unopened]), strict=True))
                found = find([opened[row] for row in lacking], field, _opened)
                for row, value in zip(lacking, found or repeat(ABSENT), strict=False):
                    column[row] = None if value is ABSENT else to_value(value)
                if found is None and len(lacking) == len(column):
                    absent.add(field)
            columns[field] = column
        return Block(
            columns=columns, places=places, sources=sources, faults=faults, absent=frozenset(absent)
        )

    def _column(self, field: str, structs: list[Any]) -> tuple[list[Any], Sequence[int]]:
        """The values that were decoded with their records, and the rows that have none."""
        if field not in self._getters:
            return [None] * len(structs), range(len(structs))
        column, failed = attempt(self._getters[field], structs, (AttributeError,))
        for row in failed:
            column[row] = ABSENT
        if all(column) or ABSENT not in column:  # the first is much the quicker test
            return column, ()
        return column, list(compress(count(), map(is_, column, repeat(ABSENT))))


def _grow(tree: _Tree, names: Sequence[str]) -> str:
    """Add a path to the tree, and return its attributes in the tree's struct."""
    route = []
    for name in names:
        child = tree.setdefault(name, {})
        route.append(f"f{list(tree).index(name)}")
        tree = child
    return ".".join(route)


def _struct(tree: _Tree) -> Any:
    members: list[tuple[str, Any, Any]] = []
    for place, child in enumerate(tree.values()):
        if child:
            inner = _struct(child)
            members.append((f"f{place}", inner | None, inner()))
        else:
            members.append((f"f{place}", _Scalar, ABSENT))
    names = {f"f{place}": name for place, name in enumerate(tree)}
    return msgspec.defstruct("Picked", members, rename=names, frozen=True, gc=False)


def _opened(documents: Sequence[Any]) -> list[Any]:
    """One level of each, so that nothing is decoded but what lies on a field's path."""
    values, failed = attempt(_one_level, documents, (*UNREADABLE, TypeError))
    for row in failed:
        is_json = isinstance(found := documents[row], Document)
        values[row] = Unusable(f"cannot be read: {_why(found)}") if is_json else found
    return values


def _why(document: Document) -> BadObservation | None:
    try:
        _one_level(document)
    except UNREADABLE as error:
        return unreadable(document, error)
    return None
