"""A block as one mapping sees it: its rows are the records, or the items of their arrays."""

from collections.abc import Callable, Hashable, Sequence
from itertools import repeat
from operator import is_not
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from streamer.core.scopes import ITSELF
from streamer.counting.coded import coded
from streamer.counting.events import RowNumbers
from streamer.errors import BadObservation, quoted
from streamer.formats.blocks import Block, Fault
from streamer.formats.fields import not_a_record
from streamer.formats.items import Items, items_of
from streamer.formats.paths import ABSENT, EMPTY_LIST, as_values, from_json
from streamer.formats.values import PLAIN, Unusable, Value, not_available
from streamer.formats.wanted import Array
from streamer.mapping.columns import Converted, Excluded, Mask, mask
from streamer.mapping.needs import Origin
from streamer.mapping.rewriting import rewriting
from streamer.mapping.roles import Role, conversion

T = TypeVar("T")

Shared: TypeAlias = dict[Hashable, Any]
"""What has been worked out of one block, for the next model that needs it."""


class Use(NamedTuple):
    """A field in one of its roles."""

    origin: Origin
    role: Role


class MappedRows:
    """A field is converted at its own level, once, however many items lie below it."""

    def __init__(self, block: Block, array: Array | None, shared: Shared) -> None:
        self._block, self._array, self._shared = block, array, shared
        self._arrays = array.arrays if array else ()
        self._levels: list[Items] = []
        for depth in range(1, len(self._arrays) + 1):
            self._levels.append(self._once(("items", self._arrays[:depth]), self._next_level))
        self.size = self._size_at(len(self._arrays))
        self._above = [np.arange(self.size)] if array else []
        """By depth, for each row, the row that holds it at that depth."""
        for level in reversed(self._levels):
            self._above.insert(0, level.parents[self._above[0]])

    @property
    def origins(self) -> RowNumbers | None:
        return self._above[0] if self._above else None

    def converted(self, use: Use) -> Converted:
        column = self._once(use, lambda: conversion(use.role)(self.values(use)))
        depth = len(use.origin.arrays)
        return column if depth == len(self._arrays) else column.at(self._above[depth])

    def values(self, use: Use) -> Sequence[Value]:
        """One for each row of the field's own level."""
        origin, role = use
        if not origin.rules:
            return self._given(origin)
        rewrite = rewriting(origin.rules, role.spelling.missing, role.separator is not None)
        values: list[Value] = self._once(
            (origin, rewrite), lambda: rewrite(self._given(origin)).values.tolist()
        )
        return values

    def value(self, use: Use, row: int) -> Value:
        return self.values(use)[self._above[len(use.origin.arrays)][row] if self._above else row]

    def has(self, origin: Origin) -> Mask:
        """Which rows of the field's own level have it, and not as null."""
        return mask(map(is_not, self._given(origin), repeat(None)))

    def has_any(self, origin: Origin) -> bool:
        return any(map(is_not, self._given(origin), repeat(None)))

    def is_absent(self, origin: Origin) -> bool:
        """Whether no row has the field."""
        return self._found(origin) is None if origin.arrays else origin.path in self._block.absent

    def itemless(self) -> Converted:
        """Excludes the rows that stand for an array with no items, or for an unfit item."""
        causes: dict[int, Excluded] = {}
        for depth, level in enumerate(self._levels, 1):
            unfit = _hollow(level, self._arrays[depth - 1])
            if self._needs_records(depth):
                unfit |= _not_records(level)
            # Such a row has exactly one row below it, and the rows are in order.
            rows = np.searchsorted(self._above[depth], list(unfit)).tolist()
            causes = dict(zip(rows, unfit.values(), strict=True)) | causes
        excluded = np.array(list(causes), np.intp)
        return Converted(None, excluded, coded(causes.values(), len(causes)))

    def positions(self, depth: int) -> list[str]:
        """Where each row is below the level of that depth, as in "0.3"."""
        below = zip(self._levels[depth:], self._above[depth + 1 :], strict=True)
        indexes = [map(str, level.indexes[rows].tolist()) for level, rows in below]
        return list(map(".".join, zip(*indexes, strict=True)))

    def doubts(self) -> dict[int, str]:
        if (origins := self.origins) is None or not (doubts := self._block.doubts):
            return self._block.doubts
        rows = np.flatnonzero(np.isin(origins, list(doubts))).tolist()
        return {row: doubts[int(origins[row])] for row in rows}

    def fault(self, row: int, error: BadObservation) -> Fault:
        """It has the place of the record, and its message names the item."""
        path = ""
        for step, level, above in zip(self._arrays, self._levels, self._above[1:], strict=True):
            if above[row] in level.hollow:
                break
            path += f"{'' if step == ITSELF else '.' + step}[{level.indexes[above[row]]}]"
        error = error.at(quoted(path[1:], 200)[1:-1]) if path else error
        return self._block.fault(int(self._above[0][row]) if self._above else row, error)

    def _next_level(self) -> Items:
        if self._levels:
            return self._levels[-1].within(self._arrays[len(self._levels)])
        return items_of(self._block.columns[self._array or ""])

    def _needs_records(self, depth: int) -> bool:
        inner = self._array.inner if self._array else ()
        paths = [field.path for field in inner if len(field.arrays) == depth]
        return bool(paths := [*paths, *self._arrays[depth : depth + 1]]) and ITSELF not in paths

    def _size_at(self, depth: int) -> int:
        return len(self._levels[depth - 1].values if depth else self._block.places)

    def _given(self, origin: Origin) -> Sequence[Value]:
        size = self._size_at(len(origin.arrays))
        if origin.constant is not None:
            return [origin.constant] * size
        if not origin.arrays:
            return self._block.columns[origin.path]
        key = "values", *origin[:2]
        return self._once(key, lambda: as_values(self._found(origin) or [None] * size))

    def _found(self, origin: Origin) -> list[Any] | None:
        level = self._levels[len(origin.arrays) - 1]
        return self._once(("found", *origin[:2]), lambda: level.found(origin.path))

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        result: T = self._shared.get(key, ABSENT)
        if result is ABSENT:
            result = self._shared[key] = make()
        return result


def _hollow(level: Items, step: str) -> dict[int, Excluded]:
    name = "the item" if step == ITSELF else quoted(step)
    missing, empty = Excluded(f"{name} is missing"), Excluded(f"{name} is empty")
    no_list = Excluded(f"{name} is not a list", "invalid")
    causes, given = {}, list(level.hollow.values())
    for row, held, value in zip(level.hollow, given, as_values(given), strict=True):
        if isinstance(held, Unusable):
            causes[row] = Excluded(f"{name} {held.problem}", "invalid")
        else:
            causes[row] = missing if not_available(value) else no_list
            causes[row] = empty if value == EMPTY_LIST else causes[row]
    return causes


def _not_records(level: Items) -> dict[int, Excluded]:
    if PLAIN.isdisjoint(map(type, level.values)):
        return {}
    rows = [row for row, item in enumerate(level.values) if type(item) in PLAIN]
    held = from_json([level.values[row] for row in rows])
    return {
        row: Excluded(str(not_a_record(level.values[row])), "invalid")
        for row, inside in zip(rows, held, strict=True)
        if inside is ABSENT
    }
