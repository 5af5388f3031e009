"""Columns of keys, outcomes and steps, added up."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.core.outcomes import Outcome
from streamer.counting.events import Objects, groups
from streamer.store.changes import Cell

Steps: TypeAlias = NDArray[np.int64]

NO_STEP = -(2**62)
"""Of an event that counts for life, and in no step of history."""


class Cells:
    """By step, how often each key had each outcome."""

    def __init__(self) -> None:
        self.tables: dict[int, Counter[Cell]] = {}
        self.size = 0

    def add(self, keys: Objects, outcomes: Objects, steps: Steps | None) -> None:
        if steps is None or steps.min() == steps.max():
            self._add(NO_STEP if steps is None else int(steps[0]), keys.tolist(), outcomes.tolist())
        else:
            for step, at in groups(steps):
                self._add(step, keys[at].tolist(), outcomes[at].tolist())

    def reach(self, steps: Steps) -> None:
        """Note that events fell in these steps, even if they add nothing: one may be the newest."""
        for step in np.unique(steps).tolist():
            self._table(step)

    def _add(self, step: int, keys: Sequence[str], outcomes: Sequence[Outcome]) -> None:
        table = self._table(step)
        before = len(table)
        cells: Any = zip(keys, outcomes, strict=True)
        if tuple not in set(map(type, outcomes)):
            table.update(cells)
        else:
            for (key, outcome), times in Counter(cells).items():
                for name, n in [(outcome, 1)] if isinstance(outcome, str) else outcome:
                    table[key, name] = table.get((key, name), 0) + n * times
        self.size += len(table) - before

    def _table(self, step: int) -> Counter[Cell]:
        if step not in self.tables:
            self.tables[step] = Counter()
        return self.tables[step]
