"""A block of the fields that a mapping names, from a table's columns or from decoded records."""

from collections.abc import Sequence
from typing import Any

from streamer.formats.blocks import Block, Fault, Place
from streamer.formats.fields import ABSENT, NOT_RECORDS, column_of, find, matches, not_a_record
from streamer.formats.values import PLAIN, Value, to_value


class Picker:
    """For a table with these column names. Raises BadRequest unless it has all of the fields."""

    def __init__(self, fields: Sequence[str], names: Sequence[str]) -> None:
        self._fields = fields
        self.wanted = [column_of(field, names) for field in fields]
        """Where the columns are that `block` needs."""

    def block(
        self,
        columns: Sequence[Sequence[Any]],
        places: Sequence[Place],
        faults: Sequence[Fault] = (),
        is_text: bool = False,
    ) -> Block:
        """`columns` are the wanted ones. Their cells may be lists and dicts, unless `is_text`."""
        values = columns if is_text else map(_values, columns)
        named = dict(zip(self._fields, values, strict=True))
        return Block(columns=named, places=places, faults=list(faults))


def has_field(field: str, names: Sequence[str]) -> bool:
    """Whether a table with these column names has it."""
    return bool(matches(field, names))


def block_of_records(records: Sequence[Any], places: Sequence[int], fields: Sequence[str]) -> Block:
    """A record is a dict, or an object with attributes."""
    faults = []
    if not NOT_RECORDS.isdisjoint(map(type, records)):
        numbered = dict(zip(places, records, strict=True))
        faults = [Fault(n, not_a_record(r)) for n, r in numbered.items() if type(r) in NOT_RECORDS]
        places = [n for n, record in numbered.items() if type(record) not in NOT_RECORDS]
        records = [numbered[n] for n in places]
    found = {field: find(records, field) for field in fields}
    columns = {
        field: _values([None if v is ABSENT else v for v in values or [None] * len(records)])
        for field, values in found.items()
    }
    absent = frozenset(field for field, values in found.items() if values is None)
    return Block(columns=columns, places=places, sources=records, faults=faults, absent=absent)


def _values(column: Sequence[Any]) -> Sequence[Value]:
    return column if PLAIN.issuperset(map(type, column)) else list(map(to_value, column))
