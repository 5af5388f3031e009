"""An Avro schema rewritten to read the same bytes, but to make values of only some fields.

It is quicker than a reader's schema, which fastavro resolves again for each record. It also has no
recursive type, since fastavro follows one until the process runs out of stack.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias
from uuid import UUID

from fastavro.read import LOGICAL_READERS

from streamer.formats.fields import touched
from streamer.formats.schemas import OUT_OF_RANGE, BadSchema, scaled, shortest
from streamer.formats.values import to_value

Fields: TypeAlias = tuple[str, ...] | None
"""Those that are wanted of a value. None stands for all of it."""

MAX_DEPTH = 50
"""Of records in records."""

_PRIMITIVE = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_UNUSED = ""  # no field can have this name
_OURS = "streamer"


def projected(schema: Any, named: Mapping[str, Any], fields: Fields) -> Any:
    """`schema` is parsed, and `named` has the definition of each name in it."""
    return _Projection(named).of(schema, fields, 0)


class _Projection:
    def __init__(self, named: Mapping[str, Any]) -> None:
        self._named = named
        self._made: dict[tuple[str, Fields, int], str] = {}
        self._without_bytes = {"null"}

    def of(self, schema: Any, fields: Fields, depth: int) -> Any:
        if isinstance(schema, list):
            return [self.of(branch, fields, depth) for branch in schema]
        if isinstance(schema, str):
            schema = {"type": schema} if schema in _PRIMITIVE else self._named[schema]
        kind = schema["type"]
        if kind in _PRIMITIVE:
            return _leaf(schema, fields)
        if kind == "map":
            return {"type": kind, "values": self.of(schema["values"], _all_or_none(fields), depth)}
        if kind == "array":
            items = self.of(schema["items"], fields, depth)
            if self._takes_no_bytes(items):  # so a few bytes could stand for any number of them
                raise BadSchema("it has an array whose items hold nothing")
            return {"type": kind, "items": items}
        if (key := (schema["name"], fields, depth)) in self._made:
            return self._made[key]
        name = self._made[key] = f"T{len(self._made)}"
        if kind in ("enum", "fixed"):
            self._without_bytes |= {name} if schema.get("size") == 0 else set()
            return _leaf({k: v for k, v in schema.items() if k != "namespace"}, fields, name)
        if depth >= MAX_DEPTH:
            return {"type": "enum", "name": name, "symbols": []}  # which no value fits
        return self._record(name, schema["fields"], fields, depth + 1)

    def _record(self, name: str, members: Sequence[Any], fields: Fields, depth: int) -> Any:
        names = {member["name"]: member["name"] for member in members}
        aliases = {alias: m["name"] for m in members for alias in m.get("aliases", ())}
        reach = dict.fromkeys(names) if fields is None else touched(fields, [*aliases | names])
        made = []
        for member in members:
            own = [within for n, within in reach.items() if (aliases | names)[n] == member["name"]]
            within = None if None in own else tuple(f for each in own for f in each or ())
            kind = self.of(member["type"], within, depth)
            made.append({"name": member["name"] if own else _UNUSED, "type": kind})
        if all(self._takes_no_bytes(member["type"]) for member in made):
            self._without_bytes.add(name)
        record = {"type": "record", "name": name, "fields": made}
        used = {alias: aliases[alias] for alias in reach if alias not in names}
        return _then(record, partial(_with_aliases, used)) if used else record

    def _takes_no_bytes(self, made: Any) -> bool:
        name = made.get("name") if isinstance(made, dict) else made
        return isinstance(name, str) and name in self._without_bytes


def _all_or_none(fields: Fields) -> Fields:
    return () if fields == () else None


def _leaf(schema: dict[str, Any], fields: Fields, name: str | None = None) -> Any:
    kind = schema["type"]
    plain: dict[str, Any] = {
        key: schema[key] for key in ("type", "symbols", "size") if key in schema
    }
    plain |= {"name": name} if name else {}
    if fields == ():
        return plain if name else "bytes" if kind == "string" else kind
    logical = f"{kind}-{schema.get('logicalType')}"
    if logical != "string-uuid" and (read := _READERS.get(logical, LOGICAL_READERS.get(logical))):
        return _then(plain, partial(_guarded, read, schema))
    if kind in ("float", "bytes"):
        return _then(plain, shortest if kind == "float" else to_value)
    return plain if name else kind


def _guarded(read: Callable[..., Any], schema: Any, data: Any) -> Any:
    try:
        return read(data, schema, None)
    except (ValueError, ArithmeticError, TypeError, KeyError):
        return OUT_OF_RANGE


def _with_aliases(aliases: Mapping[str, str], record: dict[str, Any]) -> dict[str, Any]:
    return record | {alias: record[name] for alias, name in aliases.items()}


def _then(schema: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    """The same type, with its values passed through a function."""
    return schema | {"logicalType": _OURS, _OURS: convert}


def _converted(data: Any, schema: Any, _: object) -> Any:
    return schema[_OURS](data)


def _in_microseconds(read: Callable[..., Any], nanoseconds: int, *schemas: Any) -> Any:
    return read(nanoseconds // 1_000, *schemas)


def _decimal(digits: bytes, schema: Any, _: object) -> Any:
    return scaled(digits, schema.get("scale", 0))


_READERS: dict[str, Callable[..., Any]] = {
    **{
        f"long-{kind}-nanos": partial(_in_microseconds, LOGICAL_READERS[f"long-{kind}-micros"])
        for kind in ("timestamp", "local-timestamp")
    },
    "bytes-decimal": _decimal,
    "fixed-decimal": _decimal,
    "fixed-uuid": lambda data, *_: UUID(bytes=data),
}
"""For the logical types that fastavro lacks, and for decimals, which it rounds."""
LOGICAL_READERS.update({f"{kind}-{_OURS}": _converted for kind in (*_PRIMITIVE, "fixed", "record")})
