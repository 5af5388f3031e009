"""What every format gives: blocks of columns, and the rows that could not be read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import msgspec

from streamer.errors import BadObservation
from streamer.formats.values import Value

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


def describe(place: Place, name: str | None, unit: str = "line") -> str:
    """A place in the file of this name or, without one, in Python's data."""
    if isinstance(place, tuple):
        return f"{name}, {unit} {place[0]}, item {place[1]}"
    return f"{name}, {unit} {place}" if name else f"item {place}"
