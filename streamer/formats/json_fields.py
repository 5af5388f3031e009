"""Some fields of JSON documents, as columns. All that is not asked for is skipped, in C."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, repeat
from operator import attrgetter, is_
from typing import Any, TypeAlias

import msgspec

from streamer.formats.blocks import Block, Fault, attempt
from streamer.formats.fields import not_a_record
from streamer.formats.json_documents import Decoded, Documents, decoded, first_character
from streamer.formats.json_levels import Scalar, first_levels, mended
from streamer.formats.paths import ABSENT, find
from streamer.formats.picking import column_of
from streamer.formats.wanted import Array, Whole

_Tree: TypeAlias = dict[str, Any]
"""For each name, the tree of its members or else its type."""

_DEEPEST = 16


class JsonFields:
    """A field that is spelled exactly is decoded with its record, and any other is looked for.

    A column is the same whichever other fields are asked for, so models may share a reader.
    """

    def __init__(self, fields: Iterable[str]) -> None:
        self._fields = list(dict.fromkeys(fields))
        tree: _Tree = {}
        self._getters = {}
        single = {str(field) for field in self._fields if not isinstance(field, Array)}
        for field in self._fields:
            is_array = isinstance(field, Array)
            if is_array and str(field) in single:
                continue
            is_branch = any(other.startswith(f"{field}.") for other in self._fields)
            is_nameable = field.isprintable() and not {'"', "\\"} & set(field)  # by msgspec
            if is_nameable and not is_branch and field.count(".") <= _DEEPEST:
                leaf = msgspec.Raw if is_array else Scalar
                self._getters[field] = attrgetter(_grow(tree, field.split("."), leaf))
        self._decode = msgspec.json.Decoder(_struct(tree)).decode

    def blocks(self, documents: Documents) -> Iterator[Block]:
        return map(self._block, decoded(documents, self._decode, mended))

    def _block(self, rows: Decoded) -> Block:
        structs, sources, places, misfits, faults = rows
        for row in reversed(misfits):
            if first_character(sources[row]) != "{":
                error = not_a_record(*first_levels([sources[row]]))
                faults.append(Fault(places[row], error, sources[row]))
                del structs[row], sources[row], places[row]
        columns: dict[str, list[Any]] = {}
        absent = set()
        opened: dict[int, object] = {}
        for field in sorted(self._fields, key=_is_unlikely):
            column, lacking = self._column(field, structs)
            is_absent = len(lacking) == len(column) > 0
            if lacking and isinstance(field, Whole) and _is_unlikely(field):
                lacking = _without_any([columns[p] for p in field.parts if p in columns], lacking)
            if lacking:
                unopened = [row for row in lacking if row not in opened]
                levels = first_levels([sources[row] for row in unopened])
                opened.update(zip(unopened, levels, strict=True))
                if found := find([opened[row] for row in lacking], str(field)):
                    is_absent = False
                    for row, value in zip(lacking, column_of(field, found), strict=True):
                        column[row] = value
            if is_absent:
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
        lacking = list(compress(count(), map(is_, column, repeat(ABSENT))))
        if len(lacking) == len(column):
            return [None] * len(column), lacking
        for row in lacking:
            column[row] = None
        return column, lacking


def _is_unlikely(field: str) -> bool:
    """A name like `path matches "^/api"` is not worth a second look at every record."""
    return isinstance(field, Whole) and not field.is_likely


def _without_any(columns: list[list[Any]], rows: Sequence[int]) -> Sequence[int]:
    for column in columns:
        rows = list(compress(rows, map(is_, map(column.__getitem__, rows), repeat(None))))
    return rows


def _grow(tree: _Tree, names: Sequence[str], leaf: object) -> str:
    """Add a path to the tree, and return its attributes in the tree's struct."""
    route = []
    for depth, name in enumerate(names, 1):
        child = tree.setdefault(name, leaf if depth == len(names) else {})
        route.append(f"f{list(tree).index(name)}")
        tree = child
    return ".".join(route)


def _struct(tree: _Tree) -> Any:
    members: list[tuple[str, Any, Any]] = []
    for place, child in enumerate(tree.values()):
        if isinstance(child, dict):
            inner = _struct(child)  # a text or a list in its place must not spoil the other fields
            members.append((f"f{place}", inner | str | list[msgspec.Raw] | None, inner()))
        else:
            members.append((f"f{place}", child, ABSENT))
    names = {f"f{place}": name for place, name in enumerate(tree)}
    return msgspec.defstruct("Picked", members, rename=names, frozen=True, gc=False)
