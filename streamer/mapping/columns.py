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
from streamer.counting.coded import Coded, coded
from streamer.counting.events import Objects, RowNumbers, objects
from streamer.errors import BadObservation, Reason
from streamer.formats.blocks import attempt

Mask: TypeAlias = NDArray[np.bool_]

Quick: TypeAlias = Callable[[Sequence[Any]], tuple[NDArray[Any], Mask] | None]
"""For values that seldom repeat: what a column comes to, and the rows where that does not hold.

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
    values: Any
    """An array, or Coded. Whatever stands in an excluded row means nothing."""
    excluded: RowNumbers = _NO_ROWS
    causes: Coded[Any] = Coded([], _NO_ROWS)

    def at(self, rows: RowNumbers) -> "Converted":
        """A column of these rows, which may repeat."""
        places = np.full(len(self.values), -1)
        places[self.excluded] = np.arange(len(self.excluded))
        excluded = np.flatnonzero(places[rows] >= 0)
        return Converted(self.values[rows], excluded, self.causes[places[rows[excluded]]])


class Conversion:
    """`one` converts a value, or gives an Excluded, and never raises. Its results are remembered.

    A column becomes an array of `dtype` or, without one, is Coded.
    """

    def __init__(
        self, one: Callable[[Any], object], dtype: type | None = None, quick: Quick | None = None
    ) -> None:
        self.one, self._dtype, self._quick = one, dtype, quick
        self._memo = _Memo(one)

    def __call__(self, column: Sequence[Any]) -> Converted:
        if not self._quick or not (quickly := self._quick(column)):
            return self.of_coded(_distinct(column))
        values, is_odd = quickly
        if not len(odd := np.flatnonzero(is_odd)):
            return Converted(values)
        rest = self.of_coded(_distinct(list(map(column.__getitem__, odd.tolist()))))
        values[odd] = rest.values
        return Converted(values, odd[rest.excluded], rest.causes)

    def of_coded(self, column: Coded[Any]) -> Converted:
        typed = zip(map(type, column.values), column.values, strict=True)
        results, unhashable = attempt(self._memo.__getitem__, typed, (TypeError,))
        for at in unhashable:
            results[at] = self.one(column.values[at])
        converted, is_excluded = Coded(results, column.codes), is_of(Excluded, results)
        excluded = np.flatnonzero(is_excluded[column.codes]) if is_excluded.any() else _NO_ROWS
        if self._dtype is None:
            return Converted(converted, excluded, converted[excluded])
        table = objects(results, len(results))
        table[is_excluded] = 0
        return Converted(table.astype(self._dtype)[column.codes], excluded, converted[excluded])


class Sieve:
    """The rows that no column has excluded. The first column to exclude one gives the cause."""

    def __init__(self, size: int) -> None:
        self.kept: Mask = np.ones(size, bool)
        self.skipped: Counter[str] = Counter()
        self.bad: dict[int, BadObservation] = {}

    def sift(self, column: Converted) -> Any:
        """Take out the column's excluded rows, and return its values."""
        if len(column.excluded):
            is_first = self.kept[column.excluded]
            rows, causes = column.excluded[is_first], column.causes[is_first].tolist()
            self.kept[rows] = False
            counts = Counter(causes)
            for cause, n in counts.items():
                if not cause.reason:
                    self.skipped[cause.why] += n
            if any(cause.reason for cause in counts):
                for row, cause in zip(rows.tolist(), causes, strict=True):
                    if cause.reason:
                        self.bad[row] = BadObservation(cause.why, cause.reason)
        return column.values

    def combine(self, conversion: Conversion, columns: Sequence[Any]) -> Any:
        """One column from several, by converting the tuple of each row that is still kept."""
        rows = np.flatnonzero(self.kept)
        parts = zip(*(column[rows].tolist() for column in columns), strict=True)
        some = conversion.of_coded(coded(parts, len(rows)))
        self.sift(Converted(None, rows[some.excluded], some.causes))
        places = np.zeros(len(self.kept), np.intp)
        places[rows] = np.arange(len(rows))
        return some.values[places] if len(rows) else some.values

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
        return np.fromiter(column, np.float64, len(column))
    except OverflowError:
        return np.full(len(column), np.nan)


def as_texts(column: Sequence[Any]) -> tuple[Sequence[str], str]:
    """With "" for whatever is not text; and all of it joined."""
    try:
        return column, "".join(column)
    except TypeError:
        texts = [value if type(value) is str else "" for value in column]
        return texts, "".join(texts)


def plain_text(column: Sequence[Any]) -> tuple[Objects, Mask] | None:
    """A Quick for keys and ids: text that is surely within its limit stays as it is."""
    texts, joined = as_texts(column)
    if not joined or (not joined.isascii() and attempt(str.encode, [joined], (ValueError,))[1]):
        return None
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    return objects(texts, len(texts)), (lengths == 0) | (lengths > MAX_TEXT_BYTES // 4)


def _distinct(column: Sequence[Any]) -> Coded[Any]:
    """Values that a dict takes for equal, such as True and 1, may yet be spelled apart."""
    found = coded(column, len(column))
    types = set(map(type, found.values))
    if datetime in types:
        return Coded(column, np.arange(len(column)))
    if types & _NUMBERS and len(set(map(type, column)) & _NUMBERS) > 1:
        typed = coded(zip(map(type, column), column, strict=True), len(column))
        return Coded([value for _, value in typed.values], typed.codes)
    return found


class _Memo(dict[tuple[type, Any], object]):
    """A function's results in bounded memory, by type and value. A hit runs no Python code."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        self._function = function

    def __missing__(self, typed: tuple[type, Any]) -> object:
        kind, value = typed
        result = self._function(value)
        parts = value if kind is tuple else (value,)
        if kind is not datetime and not any(type(p) is str and len(p) > _MEMO_TEXT for p in parts):
            if len(self) >= _MEMO_ENTRIES:
                self.clear()
            self[typed] = result
        return result
