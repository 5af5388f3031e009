"""Columns of keys, outcomes and steps, added up."""

from collections import defaultdict
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.core.models import Model
from streamer.core.outcomes import Outcome, counts_of
from streamer.counting.amounts import AmountCells
from streamer.counting.events import Events, runs
from streamer.store.changes import Increments
from streamer.store.count_table import NO_STEP, CountTable

Steps: TypeAlias = NDArray[np.int64]

_SHORT_RUN = 4
_CELLS_A_HISTOGRAM = 4  # by the time that Redis takes for each


class Cells:
    """By step, how often each key had each outcome."""

    def __init__(self, model: Model) -> None:
        self.tables: defaultdict[int, CountTable] = defaultdict(CountTable)
        self._amounts = AmountCells(model.scale) if model.kind == "amount" else None
        self._size = 0

    @property
    def size(self) -> int:
        return self._size * (_CELLS_A_HISTOGRAM if self._amounts else 1)

    def add(self, events: Events, steps: Steps | None) -> None:
        """Events with one step and outcome are put side by side, and their keys counted in C."""
        keys, outcomes = events.keys, events.outcomes
        if self._amounts and events.amounts:
            in_steps = np.full(len(keys), NO_STEP) if steps is None else steps
            self._amounts.add(keys, outcomes, in_steps, events.amounts)
        width = len(outcomes.values)
        first = NO_STEP if steps is None else int(steps.min())
        order, found = runs(outcomes.codes + (0 if steps is None else (steps - first) * width))
        ordered = keys[order].tolist()
        for label, start, stop in found:
            later, code = divmod(label, width)
            self._add(self.tables[first + later], ordered[start:stop], outcomes.values[code])

    def reach(self, steps: Steps) -> None:
        """Note that events fell in these steps, even if they add nothing: one may be the newest."""
        for step in np.unique(steps).tolist():
            self.tables.setdefault(step, CountTable())

    def add_to(self, increments: Increments) -> None:
        for step, table in self.tables.items():
            increments.add_table(table, None if step == NO_STEP else step)
        if self._amounts:
            increments.amounts.append(self._amounts.table())

    def _add(self, table: CountTable, keys: list[str], outcome: Outcome) -> None:
        for name, n in counts_of(outcome).items():
            column = table[name]
            self._size -= len(column)
            if n == 1 and len(keys) > _SHORT_RUN:
                column.update(keys)
            else:
                for key in keys:
                    column[key] = column.get(key, 0) + n
            self._size += len(column)
