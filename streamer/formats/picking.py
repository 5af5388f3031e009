"""A block of the fields that a mapping names, from a table's columns or from decoded records."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from streamer.errors import BadRequest, quoted
from streamer.formats.blocks import Block, Fault, Place
from streamer.formats.fields import NOT_RECORDS, matches, no_such, not_a_record
from streamer.formats.paths import as_values, find, find_in, splits
from streamer.formats.wanted import Array, Part, is_spared


class Picker:
    """For a table with these column names. Raises BadRequest unless it has all of the fields.

    A field is a column, or else a path into the cells of one.
    """

    def __init__(self, fields: Sequence[str], names: Sequence[str]) -> None:
        self._fields = fields
        self._paths: dict[str, str | None] = {}
        self.wanted: list[int] = []
        """Where the columns are that `block` needs."""
        for field in fields:
            if isinstance(field, Part) and all(matches(whole, names) for whole in field.wholes):
                continue
            found, path = _located(field, names)
            if len(found) > 1:
                both = quoted(names[found[0]] if path else field)
                raise BadRequest(f"columns {found[0] + 1} and {found[1] + 1} are both {both}")
            if found:
                self.wanted += found
                self._paths[field] = path
            elif not has_field(field, names):
                raise no_such("column", field, names)

    def block(
        self,
        columns: Sequence[Sequence[Any]],
        places: Sequence[Place],
        faults: Sequence[Fault] = (),
        is_text: bool = False,
    ) -> Block:
        """`columns` are the wanted ones. Their cells may be lists and dicts, unless `is_text`."""
        named: dict[str, Sequence[Any]] = {}
        for (field, path), cells in zip(self._paths.items(), columns, strict=True):
            if path is None:
                named[field] = cells if is_text else column_of(field, cells)
            elif (found := find_in(cells, path)) is not None:
                named[field] = column_of(field, found)
        absent = frozenset(self._fields).difference(named)
        named |= dict.fromkeys(absent, [None] * len(places) if absent else ())
        return Block(columns=named, places=places, faults=list(faults), absent=absent)


def has_field(field: str, names: Sequence[str]) -> bool:
    """Whether a table with these column names has it, or needs it not."""
    return _has(field, names) or is_spared(field, partial(_has, names=names))


def block_of_records(records: Sequence[Any], places: Sequence[int], fields: Sequence[str]) -> Block:
    """A record is a dict, or an object with attributes."""
    faults = []
    if not NOT_RECORDS.isdisjoint(map(type, records)):
        numbered = dict(zip(places, records, strict=True))
        faults = [Fault(n, not_a_record(r)) for n, r in numbered.items() if type(r) in NOT_RECORDS]
        places = [n for n, record in numbered.items() if type(record) not in NOT_RECORDS]
        records = [numbered[n] for n in places]
    found = {field: find(records, str(field)) for field in fields}
    columns = {f: column_of(f, values or [None] * len(records)) for f, values in found.items()}
    absent = frozenset(field for field, values in found.items() if values is None)
    return Block(columns=columns, places=places, sources=records, faults=faults, absent=absent)


def column_of(field: str, found: Sequence[Any]) -> Sequence[Any]:
    """What a block holds for the values that were found."""
    return found if isinstance(field, Array) else as_values(found)


def _has(field: str, names: Sequence[str]) -> bool:
    return bool(_located(field, names)[0])


def _located(field: str, names: Sequence[str]) -> tuple[list[int], str | None]:
    """The columns with the longest name that the field begins with, and its path in their cells."""
    for name, path in reversed(splits(field)):
        if (name or path is None) and (found := matches(name, names)):
            return found, path
    return [], None
