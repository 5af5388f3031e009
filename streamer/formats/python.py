"""Python's own data: an iterable of observations or records, or columns in bulk."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any

from streamer.core.observations import convert
from streamer.errors import BadObservation, BadRequest
from streamer.formats.blocks import Block, Fault
from streamer.formats.json_observations import Observations
from streamer.formats.picking import Picker, block_of_records

_RECORDS = 5_000
_ROWS = 50_000


def observations_of(data: Any) -> Iterator[Observations]:
    """`data` holds observations in the wire format."""
    if _column_names(data) is not None:
        raise BadRequest("columns need a model and a mapping; observations go in a list")
    return (_observations(first, items) for first, items in _numbered(data))


def blocks_of(data: Any, fields: Sequence[str]) -> Iterator[Block]:
    if (names := _column_names(data)) is not None:
        return _column_blocks(data, names, fields)
    return (
        block_of_records(items, range(first, first + len(items)), fields)
        for first, items in _numbered(data)
    )


def named_columns(mapping: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A table and its mapping, from a mapping that holds columns where it would name fields."""
    table, fields = {}, dict(mapping)
    for role in ("success", "successes", "trials", "category", "amount", "count", "time", "id"):
        if fields.get(role) is not None:
            table[role], fields[role] = fields[role], role
    if not table:
        raise BadRequest("give something to feed: a path, an iterable or columns")
    if (key := fields.get("key")) is not None:
        first = next(iter(table.values()))
        table["key"] = [key] * _length("the outcome", first) if isinstance(key, str | int) else key
        fields["key"] = "key"
    return table, fields


def _numbered(data: Any) -> Iterator[tuple[int, list[object]]]:
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise BadRequest(
            f"cannot feed a {type(data).__name__}: give a path, an iterable or columns"
        )
    if hasattr(data, "readline"):
        raise BadRequest("to feed a file, give its path")
    items = iter(data)
    return zip(count(1, _RECORDS), iter(lambda: list(islice(items, _RECORDS)), []))


def _observations(first: int, items: list[object]) -> Observations:
    observations, places, faults = [], [], []
    for place, item in enumerate(items, first):
        try:
            observations.append(convert(item))
            places.append(place)
        except BadObservation as error:
            faults.append(Fault(place, error))
    return Observations(observations=observations, places=places, faults=faults)


def _column_names(data: Any) -> list[Any] | None:
    """Of a dict of columns, a structured array or a data frame. None for anything else."""
    if isinstance(data, abc.Mapping):
        return list(data)
    names = getattr(getattr(data, "dtype", None), "names", None)
    for attribute in ("column_names", "columns"):  # Arrow's, and that of pandas and Polars
        if names is None:
            names = getattr(data, attribute, None)
    return None if names is None else list(names)


def _column_blocks(table: Any, names: list[Any], fields: Sequence[str]) -> Iterator[Block]:
    picker = Picker(fields, list(map(str, names)))
    columns = [table[names[at]] for at in picker.wanted]
    measured = [names[at] for at in picker.wanted] or names[:1]  # constants need no column
    lengths = {name: _length(str(name), table[name]) for name in measured}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{field} has {n:,}" for field, n in lengths.items())
        raise BadRequest(f"the columns differ in length: {listed}")
    size = max(lengths.values(), default=0)
    for start in range(0, size, _ROWS):
        stop = min(start + _ROWS, size)
        parts = [_as_list(getattr(column, "iloc", column)[start:stop]) for column in columns]
        yield picker.block(parts, range(start + 1, stop + 1))


def _length(name: str, column: Any) -> int:
    is_column = hasattr(column, "__getitem__") and getattr(column, "ndim", 1) == 1
    if not is_column or isinstance(column, str | bytes | abc.Mapping):
        raise BadRequest(f"{name} must be a column: a list, or an array of one dimension")
    return len(column)


def _as_list(column: Any) -> list[Any]:
    dtype = str(getattr(column, "dtype", ""))
    if dtype.startswith("datetime64") and "," not in dtype:  # nanoseconds would become integers
        column = (column.to_numpy() if hasattr(column, "iloc") else column).astype("M8[us]")
    elif dtype in ("float16", "float32"):  # so that their 0.1 is 0.1
        column = column.astype(str).astype(float)
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(column, method):
            column = getattr(column, method)()
            break
    return list(column)
