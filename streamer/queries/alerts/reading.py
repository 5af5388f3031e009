"""The counts that a rule is judged on: a row for each key and step, and sums over windows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, count, repeat
from typing import NamedTuple

import numpy as np

from streamer.core.rules import ModelRule
from streamer.errors import quoted
from streamer.inference.buckets import Floats, Ints
from streamer.inference.histograms import Places
from streamer.kinds.coin import FAILURE, SUCCESS
from streamer.queries.question import AboutCounts
from streamer.queries.yes_or_no import YesOrNo
from streamer.store.protocol import Reader, Row

BLOCK = 1_000_000
"""How many pairs of a key and a step are held as a matrix at once."""


def question_of(rule: ModelRule) -> AboutCounts:
    return AboutCounts(model=rule.model, only=rule.only, group_by=rule.group_by)


class Rows(NamedTuple):
    """A row for each key and step that has events, in order of key and then of step."""

    keys: list[str]
    key: Places
    step: Ints
    n: Floats
    hits: Floats

    def blocks(self, steps: range) -> Iterator["Block"]:
        size = max(BLOCK // len(steps), 1)
        for first in range(0, len(self.keys), size):
            rows = slice(*self.key.searchsorted([first, first + size]))
            keys = self.keys[first : first + size]
            yield Block(keys, steps, rows, self.key[rows] - first, self.step[rows] - steps.start)


class Block(NamedTuple):
    """Some keys' `rows`, and the place of each in a matrix of those keys × `steps`."""

    keys: Sequence[str]
    steps: range
    rows: slice
    key: Places
    column: Ints

    def totals(self, values: Floats) -> Floats:
        """Column j adds up the `values` of the steps before j, which goes one past the last."""
        found = np.zeros((len(self.keys), len(self.steps) + 1))
        found[self.key, self.column + 1] = values[self.rows]
        return found.cumsum(axis=1)

    def sums(self, values: Floats, starts: Ints, stops: Ints) -> Floats:
        """Keys × windows."""
        totals = self.totals(values)
        return totals[:, stops - self.steps.start] - totals[:, starts - self.steps.start]


class RuleView(YesOrNo):
    """All kept steps of a rule's segment. A hit is one of its categories, or a coin's success.

    Unlike in a question, an open model need not have seen the categories: their share is then 0.
    """

    takes_amounts = True

    def __init__(self, store: Reader, rule: ModelRule) -> None:
        super().__init__(store, question_of(rule), None, needs_steps=True)
        self.category = ",".join(rule.categories)
        self._hit = FAILURE if self.kind.outcomes and rule.categories == (FAILURE,) else SUCCESS
        if self.model.kind == "category":
            self._only = rule.categories or (SUCCESS,)  # with none, only the totals are wanted
        if rule.categories and self.reading.observations and not self._known(rule.categories):
            listed = " or ".join(map(quoted, rule.categories[:5]))
            self.warnings.append(f'"{self.model.name}" has never had the category {listed}')

    @cached_property
    def busy(self) -> dict[int, int]:
        """The kept steps in which the whole model has events, in order, and how many."""
        assert self.steps is not None
        return {s: n for s, n in self._whole.steps(self.entry).items() if s in self.steps}

    def lifetime_keys(self) -> Collection[str]:
        return self._store.totals(self.entry)

    def read(self, steps: range, keys: Collection[str] | None = None) -> Rows:
        """Of these keys or all, in those of the steps that are kept."""
        places: dict[str, int] = defaultdict(count().__next__)
        parts = [np.zeros((4, 0), np.int64)]
        for names, in_steps, rows in self._parts([s for s in self.busy if s in steps], keys):
            columns = (
                map(places.__getitem__, names),
                in_steps,
                map(sum, map(dict.values, rows)),
                map(dict.get, rows, repeat(self._hit), repeat(0)),
            )
            flat = np.fromiter(chain.from_iterable(columns), np.int64)
            parts.append(flat.reshape(4, -1))
        table = np.hstack(parts)
        table = table[:, table[2] > 0]
        key, step, n, hits = table[:, np.lexsort([table[1], table[0]])]
        return Rows(list(places), key, step, n.astype(np.float64), hits.astype(np.float64))

    def _parts(
        self, steps: list[int], keys: Collection[str] | None
    ) -> Iterator[tuple[Iterable[str], Iterable[int], Collection[Row]]]:
        """Key by key or step by step, whichever takes fewer trips to the store."""
        if keys is not None and len(keys) < len(steps):
            for key in keys:
                past = self.history(key, range(steps[0], steps[-1] + 1))
                yield repeat(key, len(past)), past, past.values()
            return
        wanted = None if keys is None else set(keys)
        for step in steps:
            if wanted is None:
                table = self.table(step)
            elif 2 * len(wanted) > min(self.busy[step], self.reading.keys):  # names cost double
                table = self.table(step)
                table = dict(compress(table.items(), map(wanted.__contains__, table)))
            else:
                rows = self._store.rows_of(self.entry, list(wanted), self._only, step)
                table = dict(compress(zip(wanted, rows, strict=True), rows))
            yield table, repeat(step, len(table)), table.values()
