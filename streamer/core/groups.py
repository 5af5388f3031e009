"""Which of a model's keys a segment holds, under which names, and what looks like a slip."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress

from streamer.core.keys import join_key, join_keys, split_key, split_keys
from streamer.core.models import Model
from streamer.core.observations import DEFAULT_KEY
from streamer.core.segments import Segment
from streamer.errors import quoted, suggestion

_MOST_SUGGESTED = 3
_MOST_SEARCHED = 5_000


class Groups:
    """A segment's keys are called groups here. Without `group_by`, each has one member.

    >>> late = Model("late", "coin", dimensions=("carrier", "origin"))
    >>> segment = Segment({"origin": ["JFK", "LGA"]}, ["carrier"])
    >>> Groups(late, segment, ["UA/JFK", "UA/EWR", "UA/LGA", "AA/JFK"]).members
    {'UA': ['UA/JFK', 'UA/LGA'], 'AA': ['AA/JFK']}
    """

    def __init__(self, model: Model, segment: Segment, keys: Collection[str]) -> None:
        self._model, self._segment, self._keys = model, segment, keys
        self._columns: dict[str, list[str]] = {}
        self._misfits: list[str] = []
        self.of_key = self._grouped()
        """The group of each key that the segment holds."""

    @cached_property
    def members(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for key, group in self.of_key.items():
            members.setdefault(group, []).append(key)
        return members

    def added_up(self, rows: Mapping[str, dict[str, int]]) -> dict[str, dict[str, int]]:
        """Counts by group, from those of keys that it holds. Each group's first row is reused."""
        grouped: dict[str, dict[str, int]] = {}
        for group, row in zip(map(self.of_key.__getitem__, rows), rows.values(), strict=True):
            if (total := grouped.setdefault(group, row)) is not row:
                for outcome, n in row.items():
                    total[outcome] = total.get(outcome, 0) + n
        return grouped

    def unmatched(self) -> list[str]:
        """A message for each value that no key has, or else if no key has them together."""
        found, name = [], self._model.name
        for dimension, values in self._segment.only.items():
            known = set(self._columns[dimension])
            missing = [value for value in values if value not in known]
            for value in missing[:_MOST_SUGGESTED]:
                hint = _hint(value, known)
                found.append(f'no key of "{name}" has {dimension} = {quoted(value)}{hint}')
            if more := len(missing[_MOST_SUGGESTED:]):
                found.append(f"nor has any key {more:,} more of the values given for {dimension}")
        if not found and self._segment.only and not self.of_key:
            together = " and ".join(self._segment.only)
            found.append(f'no key of "{name}" has these values of {together} together')
        return found

    def left_out(self) -> list[str]:
        """A message if some keys do not have the shape of the dimensions."""
        if not (misfits := self._misfits):
            return []
        which, example = f"{len(misfits):,} keys that are", f", like {quoted(min(misfits))}"
        if len(misfits) == 1:
            which, example = f"the key {quoted(misfits[0])}, which is", ""
        return [f"left out {which} not {join_key(self._model.key_parts)}{example}"]

    def misnamed(self, keys: Iterable[str]) -> Iterator[str]:
        """A message for each that is not just unseen, but can never be one of the groups."""
        by = self._segment.group_by
        names = self._model.key_parts if by is None else by
        for key in keys:
            if key == DEFAULT_KEY or key in self.members:
                continue
            if not names:
                yield f"all keys are added up, so leave out the key {quoted(key)}"
            elif split_key(key, len(names)) is None or (by and self._is_whole(key)):
                hint = "; --group-by says which dimensions make a key"
                yield f"a key here is {join_key(names)}, and {quoted(key)} is not{hint}"
            elif by is None and key in self._keys:
                yield f"the key {quoted(key)} is outside this segment"
            elif meant := self._by_plain_name.get(key):
                yield f"there is no key {quoted(key)}; did you mean '{meant}'?"

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        """The groups that have an escaped slash, by how they would be typed without it."""
        return {group.replace("\\/", "/"): group for group in self.members if "\\/" in group}

    def _is_whole(self, key: str) -> bool:
        """Whether it is one of the model's own keys, and has more parts than a group."""
        is_longer = len(self._model.key_parts) > len(self._segment.group_by or ())
        return is_longer and key in self._keys

    def _grouped(self) -> dict[str, str]:
        only, by, dimensions = self._segment.only, self._segment.group_by, self._model.key_parts
        if not only and not by:
            return {key: key if by is None else DEFAULT_KEY for key in self._keys}
        keys, columns, self._misfits = split_keys(self._keys, len(dimensions))
        self._columns = held = dict(zip(dimensions, columns, strict=True))
        for dimension, values in only.items():
            is_held = list(map(set(values).__contains__, held[dimension]))
            keys = list(compress(keys, is_held))
            held = {name: list(compress(column, is_held)) for name, column in held.items()}
        if not by:
            return {key: key if by is None else DEFAULT_KEY for key in keys}
        return dict(zip(keys, join_keys([held[name] for name in by]), strict=True))


def _hint(value: str, known: Collection[str]) -> str:
    if "," in value and value.partition(",")[0] in known:
        return "; give --only once for each value"
    # Comparing is slow, so among many values only those of about the same length are tried.
    near = heapq.nsmallest(_MOST_SEARCHED, known, lambda v: (abs(len(v) - len(value)), v))
    some = ", ".join(map(quoted, sorted(near)[:5])) + (", …" if len(known) > 5 else "")
    return suggestion(value, near) or (f"; there are {some}" if known else "")
