"""The items of arrays, as rows."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from streamer.core.scopes import ITSELF
from streamer.counting.events import RowNumbers
from streamer.formats.json_levels import opened
from streamer.formats.paths import ABSENT, as_list, find_in, from_json


class Items(NamedTuple):
    """A row that has no item keeps one row here, which is ABSENT, so that it is accounted for."""

    values: list[Any]
    parents: RowNumbers
    """For each, the row that held its array."""
    indexes: RowNumbers
    """Where each is in its array."""
    hollow: dict[int, Any]
    """For the rows that stand for no item, what there was in place of an array with items."""

    @property
    def has_any(self) -> bool:
        return len(self.hollow) < len(self.values)

    def found(self, path: str) -> list[Any] | None:
        """As `find` gives it."""
        if path == ITSELF:
            return self.values if self.has_any else None
        return find_in(self.values, path)

    def within(self, path: str) -> "Items":
        """The items of an array that these have."""
        return items_of(self.found(path) or [ABSENT] * len(self.values))


def items_of(column: Sequence[Any]) -> Items:
    """
    >>> items = items_of([["a", "b"], [], '["c"]'])
    >>> items.values[::3], items.parents.tolist(), items.hollow
    (['a', 'c'], [0, 0, 1, 2], {2: []})
    """
    column = opened(list(column))
    if str in set(map(type, column)):
        column = from_json(column, column)
    lists = [(held if type(held) is list else as_list(held)) or None for held in column]
    lengths = np.array([len(each) if each else 1 for each in lists], np.intp)
    starts = np.cumsum(lengths) - lengths
    parents = np.repeat(np.arange(len(lists)), lengths)
    hollow = {int(starts[row]): column[row] for row, each in enumerate(lists) if each is None}
    values = opened(list(chain.from_iterable(each or (ABSENT,) for each in lists)))
    return Items(values, parents, np.arange(len(values)) - starts[parents], hollow)
