"""Python's own data: an iterable of observations or records, or columns in bulk."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any

import msgspec

from streamer.core.observations import Observation, convert
from streamer.errors import BadObservation, BadRequest
from streamer.formats.blocks import Block
from streamer.formats.fields import Unseen, column_of, row_of
from streamer.formats.values import PLAIN, Value, to_value
from streamer.mapping.batches import Batch, batch_of
from streamer.mapping.items import block_of, sifted_batch
from streamer.mapping.plan import Plan

_RECORDS = 5_000
_ROWS = 50_000


def batches_of(data: Any, plan: Plan | None) -> Iterator[Batch]:
    """Without a plan, `data` is observations in the wire format."""
    names = _column_names(data)
    if names is None and (isinstance(data, bytes) or not isinstance(data, Iterable)):
        raise BadRequest(
            f"cannot feed a {type(data).__name__}: give a path, an iterable or columns"
        )
    if hasattr(data, "readline"):
        raise BadRequest("to feed a file, give its path")
    if plan is None:
        if names is not None:
            raise BadRequest("columns need a model and a mapping; observations go in a list")
        return (
            sifted_batch(zip(count(first), map(_observation, items)), [])
            for first, items in _numbered(data)
        )
    blocks = _record_blocks(data, plan) if names is None else _column_blocks(data, names, plan)
    return (batch_of(block, plan, merge=True) for block in blocks)


def named_columns(mapping: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A table and its mapping, from a mapping that holds columns where it would name fields."""
    table, fields = {}, dict(mapping)
    for role in ("success", "successes", "trials", "category", "count", "time", "id"):
        if fields.get(role) is not None:
            table[role], fields[role] = fields[role], role
    if not table:
        raise BadRequest("give something to feed: a path, an iterable or columns")
    if (key := fields.get("key")) is not None:
        first = next(iter(table.values()))
        table["key"] = [key] * _length("the outcome", first) if isinstance(key, str | int) else key
        fields["key"] = "key"
    return table, fields


def _numbered(data: Iterable[object]) -> Iterator[tuple[int, list[object]]]:
    items = iter(data)
    return zip(count(1, _RECORDS), iter(lambda: list(islice(items, _RECORDS)), []))


def _observation(item: object) -> Observation | BadObservation:
    if isinstance(item, Observation):
        item = msgspec.structs.asdict(item)  # its constructor checks no types
    try:
        return convert(item)
    except BadObservation as error:
        return error


def _record_blocks(records: Iterable[object], plan: Plan) -> Iterator[Block]:
    unseen = Unseen(plan.required)
    for first, items in _numbered(records):
        unseen.look(items)
        rows = [row_of(record, plan.fields) for record in items]
        yield block_of(zip(count(first), rows), len(plan.fields), [])
    unseen.check(None)


def _column_names(data: Any) -> list[Any] | None:
    """Of a dict of columns, a structured array or a data frame. None for anything else."""
    if isinstance(data, abc.Mapping):
        return list(data)
    names = getattr(getattr(data, "dtype", None), "names", None)
    for attribute in ("column_names", "columns"):  # Arrow's, and that of pandas and Polars
        if names is None:
            names = getattr(data, attribute, None)
    return None if names is None else list(names)


def _column_blocks(table: Any, names: list[Any], plan: Plan) -> Iterator[Block]:
    spelled = list(map(str, names))
    columns = [table[names[column_of(field, spelled)]] for field in plan.fields]
    lengths = dict(zip(plan.fields, map(_length, plan.fields, columns), strict=True))
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{field} has {n:,}" for field, n in lengths.items())
        raise BadRequest(f"the columns differ in length: {listed}")
    size = lengths[plan.fields[0]]
    for start in range(0, size, _ROWS):
        stop = min(start + _ROWS, size)
        parts = [getattr(column, "iloc", column)[start:stop] for column in columns]
        yield Block(list(map(_values, parts)), range(start + 1, stop + 1))


def _length(name: str, column: Any) -> int:
    is_column = hasattr(column, "__getitem__") and getattr(column, "ndim", 1) == 1
    if not is_column or isinstance(column, str | bytes | abc.Mapping):
        raise BadRequest(f"{name} must be a column: a list, or an array of one dimension")
    return len(column)


def _values(column: Any) -> Sequence[Value]:
    dtype = str(getattr(column, "dtype", ""))
    if dtype.startswith("datetime64") and "," not in dtype:  # nanoseconds would become integers
        column = (column.to_numpy() if hasattr(column, "iloc") else column).astype("M8[us]")
    elif dtype in ("float16", "float32"):  # so that their 0.1 is 0.1
        column = column.astype(str).astype(float)
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(column, method):
            column = getattr(column, method)()
            break
    return list(column) if PLAIN.issuperset(map(type, column)) else list(map(to_value, column))
