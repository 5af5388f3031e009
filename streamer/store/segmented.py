"""A store as it would be if it had counted only a segment, under the names of its groups."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import compress

import msgspec
import numpy as np

from streamer.core.groups import Groups
from streamer.core.models import Entry
from streamer.core.segments import Segment
from streamer.store.histogram_table import HistogramTable, labelled
from streamer.store.protocol import Flips, History, Outcomes, Reader, Reading, Row


class SegmentedStore:
    """The Reader protocol, for one model. It lists the keys once, so make one for each question.

    A reading keeps the outcomes and the bounds of history of the whole model.
    """

    def __init__(self, store: Reader, entry: Entry, segment: Segment) -> None:
        assert entry.model
        self._store, self._entry = store, entry
        self._totals = store.totals(entry)
        self.groups = Groups(entry.model, segment, self._totals)

    def read(self, name: str, key: str | None = None, brief: bool = False) -> Reading:
        """The row is always whole."""
        assert name == self._entry.name
        return msgspec.structs.replace(
            self._store.read(name),
            observations=self._observations,
            keys=self._group_count,
            row={} if key is None else self.rows_of(self._entry, [key])[0],
        )

    def outcomes(self, entry: Entry, among: Sequence[str] | None = None) -> dict[str, int]:
        if self._holds_all:
            return self._store.outcomes(entry, among)
        totals = _sum(self._rows(self.groups.of_key, None, None).values())
        return totals if among is None else {name: totals[name] for name in among if name in totals}

    def totals(self, entry: Entry) -> dict[str, int]:
        total_of = self._totals.__getitem__
        return {group: sum(map(total_of, keys)) for group, keys in self.groups.members.items()}

    def rows(
        self, entry: Entry, step: int | None = None, only: Outcomes | None = None
    ) -> dict[str, Row]:
        return self.groups.added_up(self._rows(self.groups.of_key, step, only))

    def flips(self, entry: Entry, step: int, only: Outcomes | None = None) -> Flips:
        return Flips.of(self.rows(entry, step, only))

    def rows_of(
        self,
        entry: Entry,
        keys: Sequence[str],
        only: Outcomes | None = None,
        step: int | None = None,
    ) -> list[Row]:
        rows = self.groups.added_up(self._rows(self._members(keys), step, only))
        return [rows.get(key, {}) for key in keys]

    def steps(self, entry: Entry) -> dict[int, int]:
        """With `only` in the segment, this reads its keys in every step."""
        if self._holds_all:
            return dict(self._steps)
        totals = {
            step: _sum(self._rows(self.groups.of_key, step, None).values()) for step in self._steps
        }
        return {step: sum(row.values()) for step, row in totals.items() if row}

    def histories(
        self, entry: Entry, keys: Sequence[str], steps: range, only: Outcomes | None = None
    ) -> list[History]:
        """Key by key or step by step, whichever there are fewer of."""
        members = self._members(keys)
        tables: dict[int, dict[str, Row]] = {step: {} for step in self._steps if step in steps}
        if by_key := len(members) <= len(tables):
            found = self._store.histories(entry, list(members), steps, only)
            for member, history in zip(members, found, strict=True):
                for step, row in history.items():
                    tables.setdefault(step, {})[member] = row
        histories: dict[str, History] = {key: {} for key in keys}
        for step in sorted(tables):
            table = tables[step] if by_key else self._rows(members, step, only)
            for key, row in self.groups.added_up(table).items():
                histories[key][step] = row
        return list(histories.values())

    def histograms(
        self, entry: Entry, keys: Sequence[str] | None = None, steps: range | None = None
    ) -> HistogramTable:
        members = self.groups.of_key if keys is None else self._members(keys)
        sizes = [self._size(None)]
        if steps is not None:
            sizes = [self._size(step) for step in self._steps if step in steps]
        is_many = _is_many(len(members) * len(sizes), sum(sizes))
        table = self._store.histograms(entry, None if is_many else list(members), steps)
        is_kept = np.fromiter(map(members.__contains__, table.keys), bool, len(table.keys))
        groups = map(self.groups.of_key.__getitem__, compress(table.keys, is_kept.tolist()))
        labels = np.full(len(is_kept), -1)
        names, in_steps, labels[is_kept] = labelled(list(groups), table.steps[is_kept])
        return HistogramTable(names, in_steps, table.histograms.merged(labels, len(names)))

    @property
    def _holds_all(self) -> bool:
        return len(self.groups.of_key) == len(self._totals)

    @cached_property
    def _observations(self) -> int:
        held = map(self._totals.__getitem__, self.groups.of_key)
        return sum(self._totals.values() if self._holds_all else held)

    @cached_property
    def _group_count(self) -> int:
        return len(set(self.groups.of_key.values()))

    @cached_property
    def _steps(self) -> dict[int, int]:
        return self._store.steps(self._entry)

    def _members(self, groups: Iterable[str]) -> set[str]:
        members = self.groups.members
        return {key for group in groups for key in members.get(group, ())}

    def _size(self, step: int | None) -> int:
        """How many keys the model has at most, for life or in one step."""
        keys = len(self._totals)
        return keys if step is None else min(keys, self._steps.get(step, 0))

    def _rows(
        self, keys: Collection[str], step: int | None, only: Outcomes | None
    ) -> dict[str, Row]:
        """Of these keys of the model, which are a set or a mapping, those that have counts."""
        if _is_many(len(keys), self._size(step)):
            table = self._store.rows(self._entry, step, only)
            if len(keys) == len(self._totals) == len(table) and step is None:
                return table  # no key has come since they were listed
            return dict(compress(table.items(), map(keys.__contains__, table)))
        rows = self._store.rows_of(self._entry, list(keys), only, step)
        return dict(compress(zip(keys, rows, strict=True), rows))


def _is_many(wanted: int, size: int) -> bool:
    """Whether to read a whole table. A key costs about twice as much when it is read by name."""
    return 2 * wanted > size


def _sum(rows: Iterable[Row]) -> Row:
    total: Row = {}
    for row in rows:
        for outcome, n in row.items():
            total[outcome] = total.get(outcome, 0) + n
    return total
