"""Converting a column of values, with no Python call for each row."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import repeat
from operator import is_
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamer.core.observations import MAX_TEXT_BYTES
from streamer.counting.events import Objects, RowNumbers, objects
from streamer.errors import BadObservation, Reason
from streamer.formats.blocks import attempt

Mask: TypeAlias = NDArray[np.bool_]

Quick: TypeAlias = Callable[[Sequence[Any], set[type]], tuple[NDArray[Any], Mask] | None]
"""From a column and the types in it: what it comes to, and the rows for which that does not hold.

It is only ever a quicker way to what converting each value would give.
"""

_MEMO_ENTRIES = 50_000
_MEMO_TEXT = 100
_NUMBERS = frozenset({bool, int, float})
_NO_ROWS: RowNumbers = np.empty(0, np.intp)


class Excluded(msgspec.Struct, frozen=True, eq=False):
    """Why a row does not count. With a `reason` it is bad; without one it is only skipped."""

    why: str
    reason: Reason | None = None


class Converted(NamedTuple):
    values: NDArray[Any]
    """Whatever stands in an excluded row means nothing."""
    excluded: RowNumbers = _NO_ROWS
    causes: Objects = np.empty(0, object)


class Conversion:
    """`one` converts a value, or gives an Excluded, and never raises. Its results are remembered.

    With `dtype`, they are numbers of that type.
    """

    def __init__(
        self, one: Callable[[Any], object], quick: Quick | None = None, dtype: type | None = None
    ) -> None:
        self._one, self._quick, self._dtype = one, quick, dtype
        # True, 1 and 1.0 are one key to a dict, though they may not convert alike.
        self._memos = {frozenset([kind]): _Memo(one) for kind in _NUMBERS}
        self._memos[frozenset()] = self._memos[frozenset([int])]
        self._typed = _Memo(lambda typed: one(typed[1]))

    def __call__(self, column: Sequence[Any]) -> Converted:
        types = set(map(type, column))
        if not self._quick or not (quickly := self._quick(column, types)):
            return self._each(column, types)
        values, is_odd = quickly
        if not len(odd := np.flatnonzero(is_odd)):
            return Converted(values)
        rest = self._each(list(map(column.__getitem__, odd.tolist())), types)
        values[odd] = rest.values
        return Converted(values, odd[rest.excluded], rest.causes)

    def _each(self, column: Sequence[Any], types: set[type]) -> Converted:
        memo, keys = self._memos.get(_NUMBERS & types), column
        if memo is None:
            memo, keys = self._typed, list(zip(map(type, column), column, strict=True))
        if datetime in types:  # two of them may be equal and yet be spelled apart
            results = list(map(self._one, column))
        else:
            results, unhashable = attempt(memo.__getitem__, keys, (TypeError,))
            for row in unhashable:
                results[row] = self._one(column[row])
        values, excluded = objects(results, len(results)), _NO_ROWS
        if Excluded in set(map(type, results)):
            excluded = np.flatnonzero(is_of(Excluded, results))
        causes = values[excluded]
        if self._dtype:
            values[excluded] = 0
            return Converted(values.astype(self._dtype), excluded, causes)
        return Converted(values, excluded, causes)


class Sieve:
    """The rows that no column has excluded. The first column to exclude one gives the cause."""

    def __init__(self, size: int) -> None:
        self.kept: Mask = np.ones(size, bool)
        self.skipped: Counter[str] = Counter()
        self.bad: dict[int, BadObservation] = {}

    def sift(self, column: Converted) -> NDArray[Any]:
        """Take out the column's excluded rows, and return its values."""
        if len(column.excluded):
            is_first = self.kept[column.excluded]
            rows, causes = column.excluded[is_first], column.causes[is_first].tolist()
            self.kept[rows] = False
            counts = Counter(causes)
            self.skipped.update({cause.why: n for cause, n in counts.items() if not cause.reason})
            if any(cause.reason for cause in counts):
                for row, cause in zip(rows.tolist(), causes, strict=True):
                    if cause.reason:
                        self.bad[row] = BadObservation(cause.why, cause.reason)
        return column.values

    def combine(self, conversion: Conversion, columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """One column from several, by converting the tuple of each row that is still kept."""
        rows = np.flatnonzero(self.kept)
        some = conversion(list(zip(*(column[rows].tolist() for column in columns), strict=True)))
        values = np.empty(len(self.kept), object)
        values[rows] = some.values
        return self.sift(Converted(values, rows[some.excluded], some.causes))

    def skip(self, rows: Mask, why: str) -> None:
        if skipped := int(np.count_nonzero(rows & self.kept)):
            self.skipped[why] += skipped
            self.kept &= ~rows

    def refuse(self, row: int, error: BadObservation) -> None:
        if self.kept[row]:
            self.kept[row], self.bad[row] = False, error


def is_of(kind: type, column: Sequence[object]) -> Mask:
    return mask(map(is_, map(type, column), repeat(kind)))


def mask(truths: Iterable[bool]) -> Mask:
    return np.frombuffer(bytearray(truths), bool)


def as_numbers(column: Sequence[Any], types: set[type]) -> NDArray[np.float64]:
    """NaN stands for whatever is not an int or a float."""
    if not types <= {int, float, NoneType}:
        numbers = objects(column, len(column))
        numbers[~mask(map({int, float}.__contains__, map(type, column)))] = None
        column = numbers.tolist()
    try:
        return np.array(column, np.float64)
    except OverflowError:
        return np.full(len(column), np.nan)


def plain_text(column: Sequence[Any], types: set[type]) -> tuple[Objects, Mask] | None:
    """A Quick for keys, categories and ids: text that is surely within its limit stays as it is."""
    if str not in types:
        return None
    values = objects(column, len(column))
    if types != {str}:
        values[~is_of(str, column)] = ""
        column = values.tolist()
    try:
        "".join(column).encode()
    except UnicodeEncodeError:
        return None
    lengths = np.fromiter(map(len, column), np.intp, len(column))
    return values, (lengths == 0) | (lengths > MAX_TEXT_BYTES // 4)


class _Memo(dict[Any, object]):
    """A function's results in bounded memory. A hit runs no Python code."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        self._function = function

    def __missing__(self, value: Any) -> object:
        result = self._function(value)
        parts = value if type(value) is tuple else (value,)
        if not any(type(part) is str and len(part) > _MEMO_TEXT for part in parts):
            if len(self) >= _MEMO_ENTRIES:
                self.clear()
            self[value] = result
        return result
