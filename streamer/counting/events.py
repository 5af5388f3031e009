"""Observations as columns, which is how every way in hands them to a tally."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamer.core.keys import Key
from streamer.core.observations import Histogram, KindName
from streamer.core.outcomes import Outcome
from streamer.counting.amounts import Amounts
from streamer.counting.coded import Coded

Objects: TypeAlias = NDArray[np.object_]
Seconds: TypeAlias = NDArray[np.float64]
RowNumbers: TypeAlias = NDArray[np.intp]


class Events(msgspec.Struct, frozen=True):
    """Valid observations of one kind for one model, in the order of their rows."""

    model: str
    kind: KindName
    rows: RowNumbers
    """Where each was in its input."""
    keys: Objects
    outcomes: Coded[Outcome]
    times: Seconds | None = None
    """NaN for one that has none."""
    ids: Objects | None = None
    """None for one that has none."""
    amounts: Amounts | None = None
    has_named_keys: bool = False
    """Whether some keys are still parts by dimension, which only their model can put in order."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> tuple[Any, ...]:
        return self.rows, self.keys, self.outcomes, self.times, self.ids, self.amounts

    def only(self, which: NDArray[Any]) -> "Events":
        """Those that a mask or their positions pick."""
        picked: list[Any] = [None if column is None else column[which] for column in self.columns]
        picked.append(self.has_named_keys)
        return Events(self.model, self.kind, *picked)


class _Packed(msgspec.Struct, array_like=True):
    model: str
    kind: KindName
    keys: list[Key]
    outcomes: list[Outcome]
    codes: bytes
    times: bytes | None
    ids: list[str | None] | None
    amounts: tuple[bytes, list[Histogram | None] | None] | None
    has_named_keys: bool


def packed(batch: Sequence[Events]) -> bytes:
    """For a temporary file. The rows' numbers are not kept."""
    return msgspec.msgpack.encode(list(map(_pack, batch)))


def unpacked(data: bytes) -> list[Events]:
    return list(map(_unpack, msgspec.msgpack.decode(data, type=list[_Packed])))


def _pack(events: Events) -> _Packed:
    outcomes, amounts = events.outcomes.compact(), events.amounts
    return _Packed(
        events.model,
        events.kind,
        events.keys.tolist(),
        list(outcomes.values),
        outcomes.codes.tobytes(),
        None if events.times is None else events.times.tobytes(),
        _listed(events.ids),
        (amounts.values.tobytes(), _listed(amounts.histograms)) if amounts else None,
        events.has_named_keys,
    )


def _unpack(held: _Packed) -> Events:
    size = len(held.keys)
    return Events(
        held.model,
        held.kind,
        np.arange(size),
        objects(held.keys, size),
        Coded(held.outcomes, np.frombuffer(held.codes, np.intp)),
        None if held.times is None else np.frombuffer(held.times),
        _column(held.ids),
        held.amounts and Amounts(np.frombuffer(held.amounts[0]), _column(held.amounts[1])),
        held.has_named_keys,
    )


def _listed(column: Objects | None) -> list[Any] | None:
    return None if column is None else column.tolist()


def _column(values: list[Any] | None) -> Objects | None:
    return None if values is None else objects(values, len(values))


def objects(values: Iterable[object], size: int) -> Objects:
    """A column of Python's own objects. A tuple stays one item."""
    return np.fromiter(values, object, size)


def runs(labels: NDArray[Any]) -> tuple[RowNumbers, list[tuple[int, int, int]]]:
    """The order that sorts numbers of 0 or more, and each number with its start and stop in it.

    >>> runs(np.array([7, 2, 7]))
    (array([1, 0, 2]), [(2, 0, 1), (7, 1, 3)])
    """
    if not len(labels):
        return np.arange(0), []
    # NumPy sorts small integers by their digits, in linear time.
    order = np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")
    ordered = labels[order]
    starts = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist()]
    return order, list(
        zip(ordered[starts].tolist(), starts, [*starts[1:], len(order)], strict=True)
    )


def groups(labels: NDArray[Any]) -> list[tuple[int, RowNumbers]]:
    """Each number, with the positions where it stands."""
    order, found = runs(labels)
    return [(label, order[start:stop]) for label, start, stop in found]
