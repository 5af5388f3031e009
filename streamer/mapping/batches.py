"""Blocks of values into batches of observations, a column at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress, repeat
from operator import is_
from typing import Any

import msgspec

from streamer.core.observations import DEFAULT_KEY, Observation
from streamer.errors import BadObservation, quoted
from streamer.formats.blocks import Block, Fault
from streamer.mapping.plan import Excluded, Plan, blame, join_key

_WORTH_MERGING = 8
"""A tally takes this many single flips in about the time of one observation with counts."""


class Batch(msgspec.Struct):
    """What some rows of the input gave."""

    observations: Sequence[Observation]
    rows: int
    """How many rows those stand for."""
    faults: list[Fault]
    """The bad rows."""
    refused: Callable[[int, BadObservation], list[Fault]]
    """The rows behind the observation at an index, should it be refused with this error."""
    skipped: Counter[str] = msgspec.field(default_factory=Counter)
    """How many rows were left out, by cause."""


def batch_of(block: Block, plan: Plan, merge: bool) -> Batch:
    """With `merge`, rows that are alike may become one observation with counts."""
    converted = [list(map(step.convert, block.columns[step.column])) for step in plan.steps]
    excluded = {row: Excluded(why, "invalid") for row, why in block.doubts.items()}
    rows: Sequence[int] = range(len(block.places))
    for column in reversed(converted):  # so that the earliest step has the last word
        for row in compress(rows, map(is_, map(type, column), repeat(Excluded))):
            excluded[row] = column[row]
    if excluded:
        keep = [True] * len(rows)
        for row in excluded:
            keep[row] = False
        rows = list(compress(rows, keep))
        converted = [list(compress(column, keep)) for column in converted]

    parts, columns = plan.columns(converted)
    keys = _keys(parts, len(rows))
    groups = None
    if "count" in columns or "trials" in columns:
        names = ("success", "category", "successes", "trials", "count", "time", "id")
        made = list(map(plan.weighted, keys, *(columns.get(n) or repeat(None) for n in names)))
        excluded |= {row: o for row, o in zip(rows, made, strict=True) if isinstance(o, Excluded)}
        rows = [row for row in rows if row not in excluded]
        observations = [o for o in made if isinstance(o, Observation)]
    else:
        nothing = [None] * len(rows)
        shape = keys, *(columns.get(role, nothing) for role in ("success", "category", "time"))
        if merge and "id" not in columns:
            groups = Counter(zip(*shape, strict=True))
        if groups and len(groups) * _WORTH_MERGING <= len(rows):
            observations = [
                plan.weighted(key, success, category, count=n, time=time)  # type: ignore[misc]
                for (key, success, category, time), n in groups.items()
            ]
        else:
            groups, ids = None, columns.get("id", nothing)
            singles = *shape[:3], nothing, nothing, nothing, shape[3], ids
            observations = list(map(Observation, repeat(plan.model), *singles))

    @cache
    def members() -> list[list[int]]:
        if groups is None:
            return [[row] for row in rows]
        by_shape = defaultdict(list)
        for row, each in zip(rows, zip(*shape, strict=True), strict=True):
            by_shape[each].append(row)
        return list(by_shape.values())

    def refused(index: int, error: BadObservation) -> list[Fault]:
        return [(block.places[row], _named(error, plan, block, row)) for row in members()[index]]

    faults = block.faults + [
        (block.places[row], BadObservation(cause.why, cause.reason))
        for row, cause in excluded.items()
        if cause.reason
    ]
    skipped = Counter(cause.why for cause in excluded.values() if not cause.reason)
    return Batch(observations, len(rows), faults, refused, skipped)


def _keys(parts: Sequence[list[Any]], size: int) -> list[str]:
    if len(parts) < 2:
        return parts[0] if parts else [DEFAULT_KEY] * size
    return list(map(cache(join_key), zip(*parts, strict=True)))


def _named(error: BadObservation, plan: Plan, block: Block, row: int) -> BadObservation:
    """A refusal by the model's definition or a limit, in terms of the row's own field and value."""
    field = {"future": plan.mapping.time, "unknown_category": plan.mapping.category}.get(
        error.reason
    )
    if field is None:
        return error
    value = block.columns[plan.fields.index(field)][row]
    problem = "is more than a day ahead"
    if error.reason == "unknown_category":
        problem = f"is not one of the categories of {quoted(plan.model, 128)}"
    return BadObservation(f"{blame(field, value)}, which {problem}", error.reason)
