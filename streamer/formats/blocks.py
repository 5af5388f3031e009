"""What every format gives: blocks of columns, and the rows that could not be read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec

from streamer.errors import BadObservation
from streamer.formats.values import Value

T = TypeVar("T")

Place: TypeAlias = int | tuple[int, int]
"""The number of a line, row or record; or that, and the number of an item in its array."""


class Fault(NamedTuple):
    """A row that cannot be counted."""

    place: Place
    error: BadObservation
    source: Any = None
    """The JSON that it was read from, if it was."""

    @property
    def order(self) -> tuple[int, int]:
        return self.place if isinstance(self.place, tuple) else (self.place, 0)


class Rows(msgspec.Struct, kw_only=True):
    """Where each of some rows came from."""

    places: Sequence[Place]
    sources: Sequence[Any] | None = None
    """Each row's JSON, or its Python record."""
    faults: list[Fault] = []
    """The rows in between that could not be read."""

    def fault(self, row: int, error: BadObservation) -> Fault:
        return Fault(self.places[row], error, self.sources[row] if self.sources else None)


class Block(Rows, kw_only=True):
    """Rows of a user's own records, as a column for each field that was asked for."""

    columns: Mapping[str, Sequence[Value]]
    absent: frozenset[str] = frozenset()
    """The fields that none of its records has."""
    doubts: dict[int, str] = {}
    """By row, what is wrong with one that reads well."""


def attempt(
    function: Callable[[Any], Any], items: Iterable[Any], errors: tuple[type[Exception], ...]
) -> tuple[list[Any], list[int]]:
    """`function` of each item, and the rows where it raised, which hold None.

    This is how a bad record costs only itself: the loop stays in C, and goes on after each error.

    >>> attempt(int, ["1", "x", "3"], (ValueError,))
    ([1, None, 3], [1])
    """
    results: list[Any] = []
    failed: list[int] = []
    pending = map(function, items)
    while True:
        try:
            results.extend(pending)
            return results, failed
        except errors:
            failed.append(len(results))
            results.append(None)


def without(items: Sequence[T], rows: Sequence[int]) -> Sequence[T]:
    """
    >>> without("abc", [1])
    ['a', 'c']
    """
    left_out = set(rows)
    return [item for row, item in enumerate(items) if row not in left_out] if rows else items


def moved(block: Block, places: Sequence[int]) -> Block:
    """A block whose places were positions among `places`, with those in their stead."""
    at: Any = places.__getitem__
    faults = [fault._replace(place=at(fault.place)) for fault in block.faults]
    return Block(
        columns=block.columns,
        places=list(map(at, block.places)),
        faults=faults,
        absent=block.absent,
    )


def merged(blocks: Sequence[Block]) -> Block:
    """Blocks of the same fields as one, in the order of their places."""
    if len(blocks) == 1:
        return blocks[0]
    places = [place for block in blocks for place in block.places]
    ranks = [place if isinstance(place, tuple) else (place, 0) for place in places]
    order = sorted(range(len(places)), key=ranks.__getitem__)

    def ordered(parts: Iterable[Sequence[Any]]) -> list[Any]:
        return list(map(list(chain.from_iterable(parts)).__getitem__, order))

    columns = {field: ordered(b.columns[field] for b in blocks) for field in blocks[0].columns}
    return Block(
        columns=columns,
        places=ordered([places]),
        sources=ordered(block.sources or [None] * len(block.places) for block in blocks),
        faults=[fault for block in blocks for fault in block.faults],
        absent=frozenset(columns).intersection(*(b.absent for b in blocks if b.places)),
    )


def describe(place: Place, name: str | None, unit: str = "line") -> str:
    """A place in the file of this name or, without one, in Python's data."""
    if isinstance(place, tuple):
        return f"{name}, {unit} {place[0]}, item {place[1]}"
    return f"{name}, {unit} {place}" if name else f"item {place}"
