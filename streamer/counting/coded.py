"""A column with few distinct values, so that work on values is done once for each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


@dataclass(frozen=True)
class Coded(Generic[T]):
    """A row's value is `values[code]`. A value may be listed twice, or for no row."""

    values: Sequence[T]
    codes: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[Any]) -> "Coded[T]":
        return Coded(self.values, self.codes[rows])

    def tolist(self) -> list[T]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def compact(self) -> "Coded[T]":
        """With only the values that some row has."""
        is_used = np.bincount(self.codes, minlength=len(self.values)) > 0
        values = list(compress(self.values, is_used.tolist()))
        return Coded(values, (np.cumsum(is_used) - 1)[self.codes])


def coded(column: Iterable[T], size: int) -> Coded[T]:
    """
    >>> coded("aba", 3)
    Coded(values=['a', 'b'], codes=array([0, 1, 0]))
    """
    numbers: defaultdict[T, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, column), np.intp, size)
    return Coded(list(numbers), codes)
