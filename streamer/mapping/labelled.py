"""A mapping that makes labelled items: the key is the label, and several fields give outcomes."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
from msgspec.structs import replace

from streamer.core.labelled import Item
from streamer.core.mappings import FieldMapping
from streamer.core.rewrites import parse_rewrite, traced
from streamer.core.scopes import CONSTANT
from streamer.counting.events import Events, RowNumbers, objects
from streamer.errors import BadObservation, BadRequest
from streamer.formats.blocks import Block
from streamer.mapping.chunks import Chunk
from streamer.mapping.columns import Excluded, Sieve
from streamer.mapping.needs import Needs
from streamer.mapping.plan import Plan
from streamer.mapping.roles import Role, RoleName, conversion
from streamer.mapping.rows import MappedRows, Use

_ANY = f"{CONSTANT}item"


class ItemPlan:
    """An item is whatever holds the key: a record or, with `each`, an item of one of its arrays.

    A field of `given` holds one outcome, and one of `words` a text with space between them.
    """

    def __init__(
        self,
        mapping: FieldMapping,
        given: Sequence[str],
        words: Sequence[str],
        separator: str | None = None,
    ) -> None:
        given = [*filter(None, [mapping.category]), *given]
        if not mapping.key:
            raise BadRequest("name the field that holds each item's true label, with --key")
        if mapping.successes or mapping.trials or mapping.amount:
            raise BadRequest("an item has outcomes, not successes, trials or an amount")
        if bool(given or words) == bool(mapping.success):
            raise BadRequest("say what an item shows: with --words or --given, or else --success")
        labels = replace(mapping, category=None if mapping.success else _ANY)
        whole = replace(labels, key=(*mapping.key, *given, *words))
        whole.check()
        self.needs = Needs(whole)
        self._mapping, self._given, self._words, self._separator = mapping, given, words, separator
        self._labels = Plan("items", _with_own_rules(replace(labels, count=None)), separator)
        self._depth = max(map(self._depth_of, mapping.key))

    def items(self, block: Block, seen: set[tuple[str, str]]) -> tuple[list[Item], Chunk]:
        """Also what says which rows were bad or skipped. `seen` is as for `unrepeated`."""
        if array := self.needs.array:  # the labels ask for it with fewer of its items' fields
            alias = {self._labels.fields[0]: block.columns[array]}
            block = replace(block, columns={**block.columns, **alias})
        chunk, rows = self._labels.chunk(block), MappedRows(block, array, {})
        [events], sieve = chunk.events, Sieve(rows.size)
        sieve.kept[:] = False
        sieve.kept[events.rows[unrepeated(events, seen)]] = True
        count = self._mapping.count
        counts = sieve.sift(rows.converted(self._use("count", count))) if count else None
        columns = [(field, self._outcomes(rows, field, sieve, False)) for field in self._given]
        columns += [(field, self._outcomes(rows, field, sieve, True)) for field in self._words]
        chunk.faults += [rows.fault(row, error) for row, error in sieve.bad.items()]
        chunk.skipped += sieve.skipped
        events = events.only(sieve.kept[events.rows])

        starts = self._starts(rows, events.rows)
        shown = [list(zip(events.outcomes.tolist()))] if self._mapping.success else []
        for field, column in columns:
            column = column[events.rows]
            if self._depth_of(field) <= self._depth:  # the item's own, not once for each word
                column[np.setdiff1d(np.arange(len(events)), starts)] = _nothing(1)
            shown.append(column.tolist())
        by_row = [list(chain(*parts)) for parts in zip(*shown, strict=True)]
        times = [1] * len(events) if counts is None else counts[events.rows].tolist()
        weighs_words = bool(count and self._depth_of(count) > self._depth)
        return [
            Item(events.keys[first], _weighed(by_row[first:stop], times[first:stop]))
            if weighs_words
            else Item(events.keys[first], list(chain(*by_row[first:stop])), times[first])
            for first, stop in pairwise([*starts.tolist(), len(events)])
        ], chunk

    def _starts(self, rows: MappedRows, kept: RowNumbers) -> RowNumbers:
        """Which of the kept rows begin an item."""
        if rows.origins is None or self._depth == len(self.needs.arrays):
            return np.arange(len(kept))
        changes = np.diff(rows.origins[kept], prepend=-1) > 0
        if self._depth:
            places = np.array([at.split(".")[: self._depth] for at in rows.positions(0)])[kept]
            changes[1:] |= (places[1:] != places[:-1]).any(axis=-1)
        return np.flatnonzero(changes)

    def _outcomes(self, rows: MappedRows, field: str, sieve: Sieve, splits: bool) -> Any:
        """A list for each row. A missing value says nothing, and the item is still scored."""
        use, found = self._use("category", field), _nothing(rows.size)
        category, marks = conversion(use.role).one, self._mapping.missing
        for row in np.flatnonzero(sieve.kept).tolist():
            value = rows.value(use, row)
            if splits and isinstance(value, str):  # which may be longer than a category
                text = normalize("NFC", value.strip()) if self._separator else value
                found[row] = [] if text in marks else text.split()
            elif not isinstance(outcome := category(value), Excluded):
                found[row] = [outcome]
            elif outcome.reason:
                sieve.refuse(row, BadObservation(outcome.why, outcome.reason))
        return found

    def _use(self, name: RoleName, field: str) -> Use:
        spelling = FieldMapping(missing=self._mapping.missing, decimal=self._mapping.decimal)
        return Use(self.needs.origin(field), Role(name, field, None, spelling, self._separator))

    def _depth_of(self, field: str) -> int:
        return len(self.needs.origin(field).arrays)


def unrepeated(events: Events, seen: set[tuple[str, str]]) -> RowNumbers:
    """The places of those whose key and id are not in `seen`, which gains them."""
    if events.ids is None:
        return np.arange(len(events))
    places = []
    for place, name in enumerate(zip(events.keys.tolist(), events.ids.tolist(), strict=True)):
        if name[1] is None or name not in seen:
            places.append(place)
            seen.add(name)
    return np.array(places, np.intp)


def _nothing(size: int) -> Any:
    return objects([()] * size, size)


def _weighed(outcomes: Sequence[Sequence[str]], times: Sequence[int]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for names, n in zip(outcomes, times, strict=True):
        for name in names:
            counts[name] += n
    return dict(counts)


def _with_own_rules(mapping: FieldMapping) -> FieldMapping:
    """Without the rewrites of fields that it does not read."""
    rules, names = list(map(parse_rewrite, mapping.rewrite)), replace(mapping, rewrite=()).fields
    used = {rule for name in names for rule in traced(name, rules)[1]}
    kept = (text for text, rule in zip(mapping.rewrite, rules, strict=True) if rule in used)
    return replace(mapping, rewrite=tuple(kept))
