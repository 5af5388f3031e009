"""Observations as columns, which is how every way in hands them to a tally."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamer.core.observations import KindName
from streamer.core.outcomes import Outcome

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
    outcomes: Objects
    """Each is an Outcome."""
    times: Seconds | None = None
    """NaN for one that has none."""
    ids: Objects | None = None
    """None for one that has none."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> tuple[NDArray[Any] | None, ...]:
        return self.rows, self.keys, self.outcomes, self.times, self.ids

    def only(self, which: NDArray[Any]) -> "Events":
        """Those that a mask or their positions pick."""
        picked: list[Any] = [None if column is None else column[which] for column in self.columns]
        return Events(self.model, self.kind, *picked)


_Packed: TypeAlias = tuple[
    str, KindName, list[str], list[Outcome], bytes | None, list[str | None] | None
]


def packed(batch: Sequence[Events]) -> bytes:
    """For a temporary file. The rows' numbers are not kept."""
    return msgspec.msgpack.encode(
        [
            (
                *(each.model, each.kind, each.keys.tolist(), each.outcomes.tolist()),
                None if each.times is None else each.times.tobytes(),
                None if each.ids is None else each.ids.tolist(),
            )
            for each in batch
        ]
    )


def unpacked(data: bytes) -> list[Events]:
    return [
        Events(
            *(
                model,
                kind,
                np.arange(size := len(keys)),
                objects(keys, size),
                objects(outcomes, size),
            ),
            None if times is None else np.frombuffer(times),
            None if ids is None else objects(ids, size),
        )
        for model, kind, keys, outcomes, times, ids in msgspec.msgpack.decode(
            data, type=list[_Packed]
        )
    ]


def objects(values: Iterable[object], size: int) -> Objects:
    """A column of Python's own objects. A tuple stays one item."""
    return np.fromiter(values, object, size)


def groups(labels: NDArray[Any]) -> list[tuple[int, RowNumbers]]:
    """Each of some whole numbers, with the positions where it stands.

    >>> [(label, at.tolist()) for label, at in groups(np.array([7, 2, 7]))]
    [(2, [1]), (7, [0, 2])]
    """
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order])) + 1
    return [(int(labels[at[0]]), at) for at in np.split(order, starts) if len(at)]
